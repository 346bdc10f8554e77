#include "base/alloc.h"
#include "sm/sa/state.h"
#include "sm/store/stored.h"

#define LEASE_FOREVER UINT32_MAX
#define NEVER UINT64_MAX
#define SAVE_DELAY_US SECONDS(1)

/* ServiceID, ServiceGID and ServiceP_Key, with which a record starts. */
enum { IDENTITY_BYTES = 26, KEY_BYTES = 16 };

struct service {
	struct sa_record record;
	uint64_t port_guid; /* that provides it; for a multicast GID, that registered it */
	uint64_t asked_by;
	uint64_t ends_us; /* on the loop's clock */
	UT_hash_handle hh;
};

static uint64_t now_us(const struct services *services)
{
	return loop_now_us(services->sa->setup.loop);
}

static struct service *find(const struct services *services, const uint8_t *identity)
{
	struct service *service;

	HASH_FIND(hh, services->by_identity, identity, IDENTITY_BYTES, service);
	return service;
}

static void add(struct services *services, const struct service *wanted)
{
	struct service *service = xmemdup(wanted, sizeof(*wanted));

	HASH_ADD(hh, services->by_identity, record.bytes, IDENTITY_BYTES, service);
	quotas_charge(&services->sa->quotas, service->asked_by, QUOTA_SERVICES);
	/* A query ignores what has ended, so the timer may be late and take many at once. */
	if (service->ends_us != NEVER)
		loop_timer_start_within(services->lease_timer,
					service->ends_us - now_us(services) + SECONDS(1));
}

static void drop(struct services *services, struct service *service)
{
	/* NOLINTNEXTLINE(clang-analyzer-unix.Malloc): it cannot follow the removal of a head */
	HASH_DEL(services->by_identity, service);
	quotas_refund(&services->sa->quotas, service->asked_by, QUOTA_SERVICES);
	free(service);
	state_file_touch(services->file, SAVE_DELAY_US);
}

static void end_leases(void *context)
{
	struct services *services = context;
	struct service *service, *next;
	uint64_t now = now_us(services), soonest_us = NEVER;

	HASH_ITER(hh, services->by_identity, service, next) {
		if (service->ends_us <= now)
			drop(services, service);
		else
			soonest_us = MIN(soonest_us, service->ends_us);
	}
	if (soonest_us != NEVER)
		loop_timer_start(services->lease_timer, soonest_us - now + SECONDS(1));
}

void services_prune(struct services *services, bool (*is_gone)(void *context, uint64_t port_guid),
		    void *context)
{
	struct service *service, *next;

	HASH_ITER(hh, services->by_identity, service, next)
		if (is_gone(context, service->port_guid))
			drop(services, service);
}

/* A P_Key of 0 names no partition. */
static bool is_in_partition(const struct query *query, uint32_t port,
			    const struct sa_record *record)
{
	uint16_t pkey = (uint16_t)sa_get(record, SERVICE_PKEY);

	return !(pkey & PKEY_BASE_MASK) || visibility_key(query->visibility, port, pkey);
}

static bool is_visible(const struct query *query, const struct service *service)
{
	uint32_t port = end_of_guid(query->visibility, service->port_guid);

	return service->ends_us > now_us(&query->sa->services) && port != NO_INDEX &&
	       query_sees(query, port) &&
	       is_in_partition(query, query->requester, &service->record) &&
	       is_in_partition(query, port, &service->record);
}

static struct sa_record shown(const struct query *query, const struct service *service)
{
	struct sa_record record = service->record;
	uint64_t now = now_us(&query->sa->services);

	if (service->ends_us != NEVER)
		sa_put(&record, SERVICE_LEASE,
		       (service->ends_us - now + SECONDS(1) - 1) / SECONDS(1));
	if (!query->may_see_keys)
		memset(sa_place(&record, SERVICE_KEY), 0, KEY_BYTES);
	return record;
}

static bool matches(const struct query *query, const struct service *service)
{
	return sa_first_mismatch(&query->asked, query->mask & ~SA_BIT(SERVICE_LEASE),
				 &service->record) < 0 &&
	       is_visible(query, service);
}

static void list_service(struct query *query, const void *identity)
{
	const struct service *service = find(&query->sa->services, identity);

	if (!service || !matches(query, service))
		return;
	struct sa_record record = shown(query, service);

	query_add(query, &record);
}

static const UT_hash_handle *first_service(const struct sa *sa)
{
	return sa->services.by_identity ? &sa->services.by_identity->hh : NULL;
}

enum sa_status services_get(struct query *query)
{
	return query_list_keys(query, first_service, list_service);
}

/* A ServiceKey keeps others from replacing or deleting a service. */
static bool may_change(const struct query *query, const struct service *service)
{
	const uint8_t *key = sa_bytes(&service->record, SERVICE_KEY);

	return query->trusted || service->asked_by == query->requester_guid || gid_is_zero(key) ||
	       (query_has(query, SERVICE_KEY) &&
		!memcmp(key, sa_bytes(&query->asked, SERVICE_KEY), KEY_BYTES));
}

/* Clients leave the prefix of a ServiceGID empty, so only its GUID counts. */
static uint32_t provider_of(const struct query *query)
{
	const uint8_t *gid = sa_bytes(&query->asked, SERVICE_GID);

	if (gid_is_multicast(gid))
		return query->requester;
	return sa_find_guid(query->sa, gid_guid(gid));
}

enum sa_status services_set(struct query *query)
{
	struct services *services = &query->sa->services;
	struct service wanted = { .record.layout = query->layout,
				  .asked_by = query->requester_guid };
	uint32_t port = provider_of(query);

	if (!query_has_all(query, SA_BIT(SERVICE_ID) | SA_BIT(SERVICE_GID)))
		return SA_TOO_FEW_COMPONENTS;
	sa_put(&wanted.record, SERVICE_PKEY, PKEY_DEFAULT | PKEY_FULL);
	sa_put(&wanted.record, SERVICE_LEASE, LEASE_FOREVER);
	sa_copy_fields(&wanted.record, &query->asked, query->mask);
	if (port == NO_INDEX || !query_sees(query, port) ||
	    !is_in_partition(query, port, &wanted.record) ||
	    !is_in_partition(query, query->requester, &wanted.record))
		return SA_INVALID;

	struct service *known = find(services, wanted.record.bytes);
	uint64_t lease = sa_get(&wanted.record, SERVICE_LEASE);

	if (known && !may_change(query, known))
		return SA_DENIED;
	if ((!known || known->asked_by != wanted.asked_by) &&
	    !quotas_allow(&query->sa->quotas, wanted.asked_by, QUOTA_SERVICES))
		return SA_NO_RESOURCES;
	if (known)
		drop(services, known);
	wanted.port_guid = end_guid(query->visibility, port);
	wanted.ends_us = lease == LEASE_FOREVER ? NEVER : now_us(services) + SECONDS(lease);
	add(services, &wanted);
	state_file_touch(services->file, SAVE_DELAY_US);

	struct sa_record record = shown(query, &wanted);

	query_add(query, &record);
	return SA_OK;
}

enum sa_status services_delete(struct query *query)
{
	struct service *found = NULL;

	HASH_FOR_EACH(service, query->sa->services.by_identity) {
		if (!matches(query, service))
			continue;
		if (found)
			return SA_TOO_MANY_RECORDS;
		found = service;
	}
	if (!found)
		return SA_NO_RECORDS;
	if (!may_change(query, found))
		return SA_DENIED;

	struct sa_record record = shown(query, found);

	query_add(query, &record);
	drop(&query->sa->services, found);
	return SA_OK;
}

/* A lease is stored by the wall clock, so it runs on while the daemon is down. */
static json_t *snapshot(void *context)
{
	const struct services *services = context;
	uint64_t wall_ahead_us = loop_wall_clock_us(services->sa->setup.loop) - now_us(services);
	json_t *list = json_array();

	HASH_FOR_EACH(service, services->by_identity) {
		uint64_t ends_us =
			service->ends_us == NEVER ? NEVER : service->ends_us + wall_ahead_us;

		json_array_append_new(
			list, json_pack("{so so so so}", "record", stored_record(&service->record),
					"port", stored_numbers(&service->port_guid, 1), "asked_by",
					stored_numbers(&service->asked_by, 1), "ends_us",
					stored_numbers(&ends_us, 1)));
	}
	return json_pack("{so}", "services", list);
}

static bool restore_service(void *context, json_t *stored)
{
	struct services *services = context;
	struct service service = { .record.layout = &sa_service_layout };
	uint64_t wall_us = loop_wall_clock_us(services->sa->setup.loop);

	if (!stored_read_record(json_object_get(stored, "record"), &service.record) ||
	    !stored_read_numbers(json_object_get(stored, "port"), &service.port_guid, 1) ||
	    !stored_read_numbers(json_object_get(stored, "asked_by"), &service.asked_by, 1) ||
	    !stored_read_numbers(json_object_get(stored, "ends_us"), &service.ends_us, 1) ||
	    find(services, service.record.bytes))
		return false;
	if (service.ends_us <= wall_us)
		return true;
	if (service.ends_us != NEVER)
		service.ends_us =
			now_us(services) + MIN(service.ends_us - wall_us,
					       SECONDS(sa_get(&service.record, SERVICE_LEASE)));
	add(services, &service);
	return true;
}

static bool restore(void *context, json_t *document)
{
	return stored_read_list(document, "services", restore_service, context);
}

static void forget(void *context)
{
	services_prune(context, every_port, NULL);
}

void services_init(struct services *services, struct sa *sa)
{
	static const struct state_format format = {
		.name = "services.json",
		.version = 1,
		.snapshot = snapshot,
		.restore = restore,
		.forget = forget,
	};

	services->sa = sa;
	services->lease_timer = loop_timer_create(sa->setup.loop, end_leases, services);
	services->file = state_file_create(sa->setup.loop, sa->setup.store, &format, services);
}

void services_release(struct services *services)
{
	state_file_destroy(services->file);
	loop_timer_destroy(services->lease_timer);
	HASH_FREE_ALL(services->by_identity, free);
}
