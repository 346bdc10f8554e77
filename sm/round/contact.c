#include "sm/round/contact.h"

#include "base/alloc.h"
#include "sm/phases/discover.h"

struct contact {
	struct mad_stream *stream;
	struct subnet *subnet;
	const struct intent *intent;
	void (*done)(void *context);
	void *context;
	unsigned int attempts;
	bool asking;
};

static bool next(void *context, struct mad_request *request)
{
	struct contact *contact = context;

	if (contact->asking || contact->subnet->local ||
	    contact->attempts > keyring_guess_count(contact->intent->keyring))
		return false;
	contact->asking = true;
	smp_init_directed(request->mad, &(struct smp_path){ 0 }, UMAD_METHOD_GET,
			  UMAD_SM_ATTR_NODE_INFO, 0,
			  keyring_guess(contact->intent->keyring, 0, contact->attempts++));
	request->address.lid = MAD_PERMISSIVE_LID;
	return true;
}

static void reply(void *context, const struct mad_request *request, int result, const uint8_t *mad)
{
	struct contact *contact = context;

	contact->asking = false;
	if (!result)
		discover_local_node(contact->subnet, contact->intent, mad + SMP_DATA_AT,
				    wire_get64(request->mad + SMP_M_KEY_AT));
}

static void finish(void *context)
{
	struct contact *contact = context;

	contact->done(contact->context);
}

struct contact *contact_create(struct transactions *smps, struct subnet *subnet,
			       const struct intent *intent, void (*done)(void *context),
			       void *context)
{
	static const struct mad_stream_handlers handlers = { .next = next,
							     .reply = reply,
							     .finish = finish };
	struct contact *contact = xmalloc(sizeof(*contact));

	*contact = (struct contact){ NULL, subnet, intent, done, context, 0, false };
	contact->stream = mad_stream_create(smps, &handlers, contact);
	return contact;
}

void contact_destroy(struct contact *contact)
{
	mad_stream_destroy(contact->stream);
	free(contact);
}

void contact_start(struct contact *contact)
{
	contact->attempts = 0;
	contact->asking = false;
	mad_stream_wake(contact->stream);
}

void contact_cancel(struct contact *contact)
{
	mad_stream_cancel(contact->stream);
}
