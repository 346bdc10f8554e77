/* InformInfo: who wants to hear of which events. */
#ifndef SM_SA_SUBSCRIPTIONS_H
#define SM_SA_SUBSCRIPTIONS_H

#include "base/state_file.h"
#include "mad/notice.h"
#include "sm/sa/query.h"
#include "sm/sa/reports.h"

struct subscriptions {
	struct sa *sa;
	struct subscription *all;
	struct state_file *file;
	struct reports *reports;
};

struct announcement {
	struct notice notice;
	/* What it is about: a port, or with NO_INDEX a group of that partition. */
	uint32_t port;
	uint16_t pkey;
	uint8_t gid[GID_BYTES], issuer_gid[GID_BYTES];
};

void subscriptions_init(struct subscriptions *subscriptions, struct sa *sa);
void subscriptions_release(struct subscriptions *subscriptions);
/* Drops those of the ports that are gone. */
void subscriptions_prune(struct subscriptions *subscriptions,
			 bool (*is_gone)(void *context, uint64_t port_guid), void *context);
void subscriptions_cancel_reports(struct subscriptions *subscriptions);

/* Tells the subscribers who can see its subject. The indices are those of visibility's view. */
void subscriptions_announce(struct subscriptions *subscriptions,
			    const struct visibility *visibility,
			    const struct announcement *announcement);

enum sa_status subscriptions_get(struct query *query);
enum sa_status subscriptions_set(struct query *query);

#endif
