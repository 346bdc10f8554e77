/* GUIDInfoRecord: the alias GUIDs that hosts register for a port, and writing them to that port. */
#ifndef SM_SA_ALIASES_H
#define SM_SA_ALIASES_H

#include "base/state_file.h"
#include "sm/sa/query.h"

struct aliases {
	struct sa *sa;
	struct alias_block *blocks;
	struct alias *by_guid;
	uint32_t assigned;
	struct state_file *file;
};

void aliases_init(struct aliases *aliases, struct sa *sa);
void aliases_release(struct aliases *aliases);
/* Drops those of the ports that are gone. */
void aliases_prune(struct aliases *aliases, bool (*is_gone)(void *context, uint64_t port_guid),
		   void *context);
/* Has the sessions compare the ports of the SA's view with their aliases. */
void aliases_write(const struct aliases *aliases);

/* The end port that has guid, as its own or as an alias; or NO_INDEX. */
uint32_t aliases_find_port(const struct aliases *aliases, const struct topology *topology,
			   uint64_t guid);
size_t aliases_count(const struct aliases *aliases);

enum sa_status aliases_get(struct query *query);
enum sa_status aliases_set(struct query *query);
enum sa_status aliases_delete(struct query *query);

#endif
