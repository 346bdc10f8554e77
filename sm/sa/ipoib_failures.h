/* The ports that keep being refused their IPoIB broadcast group, and so have no IPoIB. */
#ifndef SM_SA_IPOIB_FAILURES_H
#define SM_SA_IPOIB_FAILURES_H

#include <stddef.h>
#include <stdint.h>

enum ipoib_cause {
	IPOIB_NOT_MEMBER, /* of the partition */
	IPOIB_NO_GROUP,
	IPOIB_UNFIT, /* the group is there, and the port or its request does not suit it */
};

struct ipoib_failure {
	uint64_t port_guid;
	uint16_t pkey; /* without the membership bit */
	enum ipoib_cause cause;
	char text[256]; /* "cannot join MGID: why" */
};

/* Starts zeroed. */
struct ipoib_failures {
	struct failing_port *ports;
	uint64_t changes; /* to what ipoib_failures_list() gives */
};

void ipoib_failures_release(struct ipoib_failures *failures);

void ipoib_failures_note_refusal(struct ipoib_failures *failures,
				 const struct ipoib_failure *failure, uint64_t now_us);
void ipoib_failures_note_join(struct ipoib_failures *failures, uint64_t port_guid, uint16_t pkey);
/* Forgets the ports that have stopped asking. */
void ipoib_failures_expire(struct ipoib_failures *failures, uint64_t now_us);
/* Allocated. */
struct ipoib_failure *ipoib_failures_list(const struct ipoib_failures *failures, size_t *count);

#endif
