/*
 * Device sessions: the only writers of SMPs to devices. Each device has one, which works off what
 * is due on it, one request at a time, while all the others run beside it. A session owns the
 * device's M_Key, its retries, and the proof that its directed route still leads to it. So a slow
 * or silent node holds up its own session and nothing else.
 */
#ifndef SM_ACCESS_SESSIONS_H
#define SM_ACCESS_SESSIONS_H

#include "sm/model/subnet.h"
#include "sm/store/keyring.h"

struct sessions;

enum write_mode {
	WRITES_OFF,
	WRITES_COUNTED, /* for read_only */
	WRITES_ON,
};

struct sessions_setup {
	struct subnet *subnet; /* it gets its hooks for sessions */
	struct transactions *smps;
	const struct keyring *keyring;
	const struct intent *intent; /* for the attribute classes */
};

struct sessions *sessions_create(const struct sessions_setup *setup);
/* The subnet must be empty. */
void sessions_destroy(struct sessions *sessions);

/* A device is slow once it has kept its session waiting for this long. */
void sessions_set_patience(struct sessions *sessions, uint64_t patience_us);
/* Writes that come due while they are off are dropped, and have to be scheduled again. */
void sessions_set_write_mode(struct sessions *sessions, enum write_mode mode);
/* Stops sending, and drops outstanding requests. Clear the subnet before sessions_resume(). */
void sessions_stop(struct sessions *sessions);
void sessions_resume(struct sessions *sessions);

/* Starts timer whenever the last prompt, or the last slow, session finishes one of these stages. */
void sessions_watch(struct sessions *sessions, unsigned int stages, struct loop_timer *timer);
void sessions_unwatch(struct sessions *sessions, const struct loop_timer *timer);
/* Whether a device that answers promptly has work in any of these stages. */
bool sessions_are_busy(const struct sessions *sessions, unsigned int stages);
bool sessions_of_switches_are_busy(const struct sessions *sessions, unsigned int stages);
/* The same for all that are not failing. */
bool sessions_have_work(const struct sessions *sessions, unsigned int stages);
bool session_has_work(const struct device *device, unsigned int stages);
/* Whether the device's session has work left that a round waits for. */
bool session_owes_work(const struct device *device);

/* Asks a failing device for its GUID, or a refusing one for what it refused, without delay. */
void session_retry_now(struct device *device);
/* The device is as wanted, so its next trouble is retried soon. */
void session_note_success(struct device *device);

/* How many Sets of each attribute were counted instead of sent. */
struct withheld_sets {
	uint16_t attribute;
	uint64_t count;
};

const struct withheld_sets *sessions_withheld(const struct sessions *sessions, size_t *count);
void sessions_forget_withheld(struct sessions *sessions);

#endif
