#include "sm/sa/reports.h"

#include <string.h>
#include <sys/queue.h>

#include "base/alloc.h"
#include "base/hash.h"
#include "mad/sa.h"
#include "mad/smp.h"

enum {
	NOTICE_BYTES = SMP_DATA_BYTES + GID_BYTES,
	TIMEOUT_MS = 1000,
	/* Whole transactions. With the default retries, a port may be silent for half a minute. */
	MAX_SILENCES = 8,
	/* Ports that have been silent get no more of the window than this. */
	MAX_SENT_TO_SILENT = 16,
	/* A port has at most this many subscriptions, each with an address. */
	ADDRESSES_SEARCHED = 64,
};

struct report_text {
	uint8_t notice[NOTICE_BYTES];
	size_t references;
};

struct report {
	struct report_text *text;
	size_t address; /* an index into those of its recipient */
};

/*
 * A port for which Reports wait. It is in "answering" or "silent", unless one is being sent to it.
 */
struct recipient {
	uint64_t port_guid;
	struct report *queue; /* from first to count */
	size_t first, count, capacity;
	struct mad_address *addresses;
	size_t address_count, address_capacity;
	unsigned int silences;
	STAILQ_ENTRY(recipient) in_line;
	UT_hash_handle hh;
};

STAILQ_HEAD(line_of_recipients, recipient);

struct reports {
	struct reports_setup setup;
	struct mad_stream *stream;
	struct recipient *recipients;
	struct line_of_recipients answering, silent;
	unsigned int sent_to_silent;
};

struct report_text *report_text_create(const struct notice *notice, const uint8_t *issuer_gid)
{
	struct report_text *text = xcalloc(1, sizeof(*text));

	notice_encode(notice, text->notice);
	memcpy(text->notice + SMP_DATA_BYTES, issuer_gid, GID_BYTES);
	text->references = 1;
	return text;
}

void report_text_unref(struct report_text *text)
{
	if (text && !--text->references)
		free(text);
}

static void drop_first(struct reports *reports, struct recipient *recipient)
{
	report_text_unref(recipient->queue[recipient->first++].text);
	quotas_refund(reports->setup.quotas, recipient->port_guid, QUOTA_REPORTS);
	if (2 * recipient->first < recipient->count)
		return;
	recipient->count -= recipient->first;
	memmove(recipient->queue, recipient->queue + recipient->first,
		recipient->count * sizeof(*recipient->queue));
	recipient->first = 0;
}

static void drop_recipient(struct reports *reports, struct recipient *recipient)
{
	while (recipient->count)
		drop_first(reports, recipient);
	/* NOLINTNEXTLINE(clang-analyzer-unix.Malloc): it cannot follow the removal of a head */
	HASH_DEL(reports->recipients, recipient);
	free(recipient->queue);
	free(recipient->addresses);
	free(recipient);
}

static bool is_same_address(const struct mad_address *one, const struct mad_address *other)
{
	return one->lid == other->lid && one->qpn == other->qpn &&
	       one->pkey_index == other->pkey_index && one->sl == other->sl &&
	       one->path_bits == other->path_bits && one->has_grh == other->has_grh &&
	       !memcmp(one->gid, other->gid, GID_BYTES);
}

static size_t index_of_address(struct recipient *recipient, const struct mad_address *address)
{
	size_t count = recipient->address_count;

	for (size_t age = 1; age <= MIN(count, ADDRESSES_SEARCHED); age++)
		if (is_same_address(&recipient->addresses[count - age], address))
			return count - age;
	*ARRAY_PUSH(recipient->addresses, recipient->address_count, recipient->address_capacity) =
		*address;
	return count;
}

void reports_add(struct reports *reports, uint64_t port_guid, const struct mad_address *address,
		 struct report_text *text)
{
	struct recipient *recipient;

	if (!quotas_allow(reports->setup.quotas, port_guid, QUOTA_REPORTS)) {
		reports->setup.lost(reports->setup.context, port_guid, 1,
				    "has too many Reports waiting, so new ones are dropped");
		return;
	}
	HASH_FIND_GUID(reports->recipients, &port_guid, recipient);
	if (!recipient) {
		recipient = xcalloc(1, sizeof(*recipient));
		recipient->port_guid = port_guid;
		HASH_ADD_GUID(reports->recipients, port_guid, recipient);
		STAILQ_INSERT_TAIL(&reports->answering, recipient, in_line);
		mad_stream_wake(reports->stream);
	}
	*ARRAY_PUSH(recipient->queue, recipient->count, recipient->capacity) =
		(struct report){ text, index_of_address(recipient, address) };
	text->references++;
	quotas_charge(reports->setup.quotas, port_guid, QUOTA_REPORTS);
}

static bool next(void *context, struct mad_request *request)
{
	static const struct sa_header header = {
		.mad = { .base_version = UMAD_BASE_VERSION,
			 .class = UMAD_CLASS_SUBN_ADM,
			 .class_version = UMAD_SA_CLASS_VERSION,
			 .method = UMAD_METHOD_REPORT,
			 .attribute = UMAD_ATTR_NOTICE },
		.stride = NOTICE_BYTES,
	};
	struct reports *reports = context;
	bool takes_silent =
		!STAILQ_EMPTY(&reports->silent) && reports->sent_to_silent < MAX_SENT_TO_SILENT;
	struct line_of_recipients *line = takes_silent ? &reports->silent : &reports->answering;
	struct recipient *recipient = STAILQ_FIRST(line);

	if (!recipient)
		return false;
	STAILQ_REMOVE_HEAD(line, in_line);
	reports->sent_to_silent += takes_silent;

	const struct report *report = &recipient->queue[recipient->first];

	sa_header_encode(&header, request->mad);
	memcpy(request->mad + SA_HEADER_BYTES, report->text->notice, NOTICE_BYTES);
	request->address = recipient->addresses[report->address];
	request->target = recipient->port_guid;
	request->timeout_ms = TIMEOUT_MS;
	request->subject = recipient;
	return true;
}

static void reply(void *context, const struct mad_request *request, int result, const uint8_t *mad)
{
	struct reports *reports = context;
	struct recipient *recipient = request->subject;

	reports->sent_to_silent -= recipient->silences > 0;
	recipient->silences = mad ? 0 : recipient->silences + 1;
	if (mad) {
		reports->setup.delivered(reports->setup.context);
		drop_first(reports, recipient);
	} else if (recipient->silences == MAX_SILENCES) {
		reports->setup.lost(reports->setup.context, recipient->port_guid,
				    recipient->count - recipient->first,
				    "does not answer the Reports that it has subscribed to");
	}
	if (!recipient->count || recipient->silences == MAX_SILENCES)
		drop_recipient(reports, recipient);
	else
		STAILQ_INSERT_TAIL(mad ? &reports->answering : &reports->silent, recipient,
				   in_line);
}

void reports_cancel(struct reports *reports)
{
	struct recipient *recipient, *following;

	mad_stream_cancel(reports->stream);
	HASH_ITER(hh, reports->recipients, recipient, following)
		drop_recipient(reports, recipient);
	STAILQ_INIT(&reports->answering);
	STAILQ_INIT(&reports->silent);
	reports->sent_to_silent = 0;
}

struct reports *reports_create(const struct reports_setup *setup)
{
	static const struct mad_stream_handlers handlers = { .next = next, .reply = reply };
	struct reports *reports = xcalloc(1, sizeof(*reports));

	reports->setup = *setup;
	reports->stream = mad_stream_create(setup->gmps, &handlers, reports);
	STAILQ_INIT(&reports->answering);
	STAILQ_INIT(&reports->silent);
	return reports;
}

void reports_destroy(struct reports *reports)
{
	reports_cancel(reports);
	mad_stream_destroy(reports->stream);
	free(reports);
}
