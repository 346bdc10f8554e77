/*
 * The Reports that wait to be sent to subscribers. Each port has a queue of its own and gets one
 * Report at a time, in order. So a port that is slow, or does not answer, delays only itself.
 */
#ifndef SM_SA_REPORTS_H
#define SM_SA_REPORTS_H

#include "mad/notice.h"
#include "mad/transactions.h"
#include "sm/policy/quota.h"

struct reports;
/* What a Report says. All ports that are to hear it share one. */
struct report_text;

struct reports_setup {
	struct transactions *gmps;
	struct quotas *quotas;
	/* One Report has been answered. */
	void (*delivered)(void *context);
	/* Reports for that port have been given up. why continues a sentence about the port. */
	void (*lost)(void *context, uint64_t port_guid, size_t count, const char *why);
	void *context;
};

struct reports *reports_create(const struct reports_setup *setup);
void reports_destroy(struct reports *reports);
/* Forgets all that wait. */
void reports_cancel(struct reports *reports);

struct report_text *report_text_create(const struct notice *notice, const uint8_t *issuer_gid);
/* NULL is allowed. */
void report_text_unref(struct report_text *text);

void reports_add(struct reports *reports, uint64_t port_guid, const struct mad_address *address,
		 struct report_text *text);

#endif
