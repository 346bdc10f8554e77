#include "base/alloc.h"
#include "sm/sa/state.h"
#include "sm/store/stored.h"

#define SAVE_DELAY_US SECONDS(1)

enum {
	ANY_LID = 0xffff,
	ANY_TYPE = 0xffff,
	ANY_TRAP = 0xffff,
	ANY_PRODUCER = 0xffffff,
	INFORM_INFO_BYTES = 36,
};

struct identity {
	uint64_t port_guid;
	uint8_t inform_info[INFORM_INFO_BYTES + 4];
};

struct subscription {
	struct identity identity;     /* the key */
	struct mad_address address;   /* its LID is looked up afresh */
	uint16_t trap;		      /* as in inform_info, to pass over most at a glance */
	bool trusted, has_secret_key; /* what the key of its request was */
	UT_hash_handle hh;
};

static struct sa_record inform_info_of(const struct subscription *subscription)
{
	struct sa_record record = { .layout = &sa_inform_layout };

	memcpy(record.bytes, subscription->identity.inform_info, INFORM_INFO_BYTES);
	return record;
}

/* Cancelling repeats the subscription, but for whether to subscribe and how fast it answers. */
static void identify(struct subscription *subscription, uint64_t port_guid,
		     const struct sa_record *asked)
{
	struct sa_record record = *asked;

	sa_put(&record, INFORM_SUBSCRIBE, 1);
	sa_put(&record, INFORM_QPN, subscription->address.qpn);
	sa_put(&record, INFORM_RESPONSE_TIME, 0);
	subscription->identity.port_guid = port_guid;
	memcpy(subscription->identity.inform_info, record.bytes, INFORM_INFO_BYTES);
	subscription->trap = (uint16_t)sa_get(&record, INFORM_TRAP);
}

static struct subscription *find(const struct subscriptions *subscriptions,
				 const struct subscription *like)
{
	struct subscription *found;

	HASH_FIND(hh, subscriptions->all, &like->identity, sizeof(like->identity), found);
	return found;
}

static void add(struct subscriptions *subscriptions, const struct subscription *wanted)
{
	struct subscription *subscription = xmemdup(wanted, sizeof(*wanted));

	HASH_ADD(hh, subscriptions->all, identity, sizeof(subscription->identity), subscription);
	quotas_charge(&subscriptions->sa->quotas, wanted->identity.port_guid, QUOTA_SUBSCRIPTIONS);
}

static void drop(struct subscriptions *subscriptions, struct subscription *subscription)
{
	/* NOLINTNEXTLINE(clang-analyzer-unix.Malloc): it cannot follow the removal of a head */
	HASH_DEL(subscriptions->all, subscription);
	quotas_refund(&subscriptions->sa->quotas, subscription->identity.port_guid,
		      QUOTA_SUBSCRIPTIONS);
	free(subscription);
	state_file_touch(subscriptions->file, SAVE_DELAY_US);
}

void subscriptions_prune(struct subscriptions *subscriptions,
			 bool (*is_gone)(void *context, uint64_t port_guid), void *context)
{
	struct subscription *subscription, *next;

	HASH_ITER(hh, subscriptions->all, subscription, next)
		if (is_gone(context, subscription->identity.port_guid))
			drop(subscriptions, subscription);
}

/* These carry keys. */
static bool is_security_trap(uint64_t trap)
{
	return trap >= UMAD_SM_BAD_MKEY_TRAP && trap <= UMAD_SM_BAD_SWITCH_PKEY_TRAP;
}

enum sa_status subscriptions_set(struct query *query)
{
	struct subscriptions *subscriptions = &query->sa->subscriptions;
	struct subscription wanted = { .address = query->from,
				       .trusted = query->trusted,
				       .has_secret_key = query->may_see_keys };
	uint64_t subscribe = sa_get(&query->asked, INFORM_SUBSCRIBE);

	identify(&wanted, query->requester_guid, &query->asked);

	struct subscription *known = find(subscriptions, &wanted);

	if (subscribe > 1 || (!subscribe && !known) ||
	    (!query->trusted && sa_get(&query->asked, INFORM_GENERIC) &&
	     is_security_trap(wanted.trap)))
		return SA_INVALID;
	if (!known && !quotas_allow(&query->sa->quotas, query->requester_guid, QUOTA_SUBSCRIPTIONS))
		return SA_NO_RESOURCES;
	if (known)
		drop(subscriptions, known);
	if (subscribe)
		add(subscriptions, &wanted);
	state_file_touch(subscriptions->file, SAVE_DELAY_US);
	query_add(query, &query->asked);
	return SA_OK;
}

static void list_subscription(struct query *query, const void *key)
{
	const struct identity *identity = key;
	uint32_t port = end_of_guid(query->visibility, identity->port_guid);
	struct sa_record record = { .layout = query->layout };

	if (port == NO_INDEX || !query_sees(query, port))
		return;
	sa_put_gid(&record, SUBSCRIPTION_SUBSCRIBER, query->view->config->options.subnet_prefix,
		   identity->port_guid);
	memcpy(sa_place(&record, SUBSCRIPTION_INFO), identity->inform_info, INFORM_INFO_BYTES);
	if (!query->trusted)
		sa_put(&record, SUBSCRIPTION_QPN, 0);
	query_offer(query, &record);
}

static const UT_hash_handle *first_subscription(const struct sa *sa)
{
	return sa->subscriptions.all ? &sa->subscriptions.all->hh : NULL;
}

enum sa_status subscriptions_get(struct query *query)
{
	return query_list_keys(query, first_subscription, list_subscription);
}

static bool is_any_or(const struct sa_record *record, unsigned int field, uint64_t any,
		      uint64_t value)
{
	return sa_get(record, field) == any || sa_get(record, field) == value;
}

/* A subscription may name what an event is about, or the port that tells of it. */
static bool covers_subject(const struct sa_record *wanted, const struct visibility *visibility,
			   const struct announcement *announcement)
{
	const uint8_t *gid = sa_bytes(wanted, INFORM_GID);
	uint64_t first = sa_get(wanted, INFORM_LID_BEGIN),
		 last = MAX(first, sa_get(wanted, INFORM_LID_END));
	uint16_t issuer_lid = announcement->notice.issuer_lid;
	uint16_t lid = announcement->port == NO_INDEX ? issuer_lid :
							end_lid(visibility, announcement->port);

	if (!gid_is_zero(gid))
		return !memcmp(gid, announcement->gid, GID_BYTES) ||
		       !memcmp(gid, announcement->issuer_gid, GID_BYTES);
	return first == ANY_LID || (lid >= first && lid <= last) ||
	       (issuer_lid >= first && issuer_lid <= last);
}

/* Trust that a well-known key has won ends when the lock replaces that key. */
static bool is_trusted(const struct subscriptions *subscriptions,
		       const struct subscription *subscription)
{
	const struct sa *sa = subscriptions->sa;

	return subscription->trusted &&
	       (subscription->has_secret_key ||
		sa->setup.keys->sa_key == sa->view->config->options.sa_key);
}

static bool covers(const struct subscription *subscription, const struct visibility *visibility,
		   const struct announcement *announcement)
{
	const struct notice *notice = &announcement->notice;

	if (subscription->trap != ANY_TRAP && subscription->trap != notice->trap)
		return false;

	struct sa_record wanted = inform_info_of(subscription);

	return (sa_get(&wanted, INFORM_GENERIC) != 0) == notice->generic &&
	       is_any_or(&wanted, INFORM_TYPE, ANY_TYPE, notice->type) &&
	       is_any_or(&wanted, INFORM_PRODUCER, ANY_PRODUCER, notice->producer) &&
	       covers_subject(&wanted, visibility, announcement);
}

void subscriptions_announce(struct subscriptions *subscriptions,
			    const struct visibility *visibility,
			    const struct announcement *announcement)
{
	struct report_text *text = NULL;

	HASH_FOR_EACH(subscription, subscriptions->all) {
		if (!covers(subscription, visibility, announcement) ||
		    (announcement->notice.generic && is_security_trap(announcement->notice.trap) &&
		     !is_trusted(subscriptions, subscription)))
			continue;
		uint32_t port = end_of_guid(visibility, subscription->identity.port_guid);
		struct mad_address address = subscription->address;

		if (port == NO_INDEX ||
		    !(announcement->port == NO_INDEX ?
			      visibility_key(visibility, port, announcement->pkey) :
			      visibility_sees(visibility, port, announcement->port)))
			continue;
		if (!text)
			text = report_text_create(&announcement->notice, announcement->issuer_gid);
		address.lid = end_lid(visibility, port);
		reports_add(subscriptions->reports, subscription->identity.port_guid, &address,
			    text);
	}
	report_text_unref(text);
}

static void count_delivery(void *context)
{
	struct sa *sa = context;

	sa->counts.reports_sent++;
}

static void tell_of_loss(void *context, uint64_t port_guid, size_t count, const char *why)
{
	struct sa *sa = context;
	uint32_t port = sa->view ? end_physical_port(sa->visibility,
						     end_of_guid(sa->visibility, port_guid)) :
				   NO_INDEX;

	sa->counts.reports_lost += count;
	if (port != NO_INDEX)
		complaints_add(&sa->complaints,
			       (struct event){ .kind = "reports_lost", .priority = LOG_NOTICE },
			       sa->view->topology, port, why);
}

void subscriptions_cancel_reports(struct subscriptions *subscriptions)
{
	reports_cancel(subscriptions->reports);
}

static json_t *snapshot_subscription(const struct subscription *subscription)
{
	const struct mad_address *address = &subscription->address;
	struct sa_record record = inform_info_of(subscription);
	const uint64_t numbers[] = {
		address->qpn,
		address->pkey_index,
		address->sl,
		address->path_bits,
		address->has_grh,
		address->gid_index,
		address->hop_limit,
		address->traffic_class,
		address->flow_label,
		gid_prefix(address->gid),
		gid_guid(address->gid),
	};

	return json_pack("{so so so sb sb}", "port",
			 stored_numbers(&subscription->identity.port_guid, 1), "record",
			 stored_record(&record), "address",
			 stored_numbers(numbers, ARRAY_SIZE(numbers)), "trusted",
			 subscription->trusted, "secret_key", subscription->has_secret_key);
}

static json_t *snapshot(void *context)
{
	const struct subscriptions *subscriptions = context;
	json_t *list = json_array();

	HASH_FOR_EACH(subscription, subscriptions->all)
		json_array_append_new(list, snapshot_subscription(subscription));
	return json_pack("{so}", "subscriptions", list);
}

static bool restore_subscription(void *context, json_t *stored)
{
	struct sa_record record = { .layout = &sa_inform_layout };
	uint64_t port_guid, numbers[11];

	if (!stored_read_numbers(json_object_get(stored, "port"), &port_guid, 1) ||
	    !stored_read_record(json_object_get(stored, "record"), &record) ||
	    !stored_read_numbers(json_object_get(stored, "address"), numbers, ARRAY_SIZE(numbers)))
		return false;

	struct subscription subscription = {
		.address = { .qpn = (uint32_t)numbers[0],
			     .pkey_index = (uint16_t)numbers[1],
			     .sl = (uint8_t)numbers[2],
			     .path_bits = (uint8_t)numbers[3],
			     .has_grh = numbers[4],
			     .gid_index = (uint8_t)numbers[5],
			     .hop_limit = (uint8_t)numbers[6],
			     .traffic_class = (uint8_t)numbers[7],
			     .flow_label = (uint32_t)numbers[8] },
		.trusted = json_is_true(json_object_get(stored, "trusted")),
		.has_secret_key = json_is_true(json_object_get(stored, "secret_key")),
	};

	gid_put(subscription.address.gid, numbers[9], numbers[10]);
	identify(&subscription, port_guid, &record);
	if (!find(context, &subscription))
		add(context, &subscription);
	return true;
}

static bool restore(void *context, json_t *document)
{
	return stored_read_list(document, "subscriptions", restore_subscription, context);
}

static void forget(void *context)
{
	subscriptions_prune(context, every_port, NULL);
}

void subscriptions_init(struct subscriptions *subscriptions, struct sa *sa)
{
	static const struct state_format format = {
		.name = "subscriptions.json",
		.version = 1,
		.snapshot = snapshot,
		.restore = restore,
		.forget = forget,
	};

	subscriptions->sa = sa;
	subscriptions->reports = reports_create(&(struct reports_setup){
		sa->setup.gmps, &sa->quotas, count_delivery, tell_of_loss, sa });
	subscriptions->file =
		state_file_create(sa->setup.loop, sa->setup.store, &format, subscriptions);
}

void subscriptions_release(struct subscriptions *subscriptions)
{
	reports_destroy(subscriptions->reports);
	state_file_destroy(subscriptions->file);
	HASH_FREE_ALL(subscriptions->all, free);
}
