#include "sm/election/lock.h"

#include "base/alloc.h"
#include "base/json.h"
#include "conf/settings.h"

/* How long an earlier manager may be absent and still count, as over an upgrade or a reboot. */
#define ABSENCE_LIMIT_US SECONDS(600)

enum {
	/* Longer than a standby's default patience with a silent master. */
	LEASE_SECONDS = 60,
	/* Anyone may read a port, but not its key. */
	PROTECTION_HIDES_KEY = 1,
};

struct earlier_manager {
	uint64_t port_guid;
	uint64_t seen_us;
	bool is_present;
};

struct lock {
	struct lock_setup setup;
	struct state_file *file;
	const struct config *config; /* as it was read from the files */
	bool has_tenants, keeps_held_lock;

	bool is_closed; /* the list of earlier managers takes no more */
	struct earlier_manager earlier[MAX_PEERS];
	size_t earlier_count;
	/* A manager without the secret is present, or no election has looked for one yet. */
	bool may_have_company;
	/*
	 * This process has locked the fabric, or seen it locked. Then no stranger is taken for the
	 * master, even one that has seized the switches after a power cut. After a restart that is
	 * not known: the operator may have gone back to another manager meanwhile.
	 */
	bool was_locked;
	enum { UNCONTESTED, CONTESTED, CONTEST_WON } contest; /* with a stranger that could write */
};

static uint64_t now_us(const struct lock *lock)
{
	return loop_now_us(lock->setup.subnet->loop);
}

static bool is_set(const struct lock *lock, const char *option)
{
	return settings_find(lock->config->settings, option)->text;
}

/* Without an M_Key anyone can write to the ports, so "m_key 0" turns the whole lock off. */
static bool is_wanted(const struct lock *lock)
{
	return (lock->has_tenants || lock->keeps_held_lock) &&
	       (lock->config->options.m_key || !is_set(lock, "m_key"));
}

bool lock_has_tenants(const struct lock *lock)
{
	return lock->has_tenants;
}

bool lock_is_deferred(const struct lock *lock)
{
	return is_wanted(lock) && lock->may_have_company;
}

static struct fabric_keys keys_wanted(const struct lock *lock)
{
	const struct options *options = &lock->config->options;
	struct fabric_keys keys = {
		.m_key = options->m_key,
		.per_port = options->m_key_per_port,
		.protection = (uint8_t)options->m_key_protection_level,
		.lease_seconds = (uint16_t)options->m_key_lease_period,
		.sa_key = options->sa_key,
	};

	if (!is_wanted(lock))
		return keys;
	if (keys.m_key && !is_set(lock, "m_key_protection_level"))
		keys.protection = PROTECTION_HIDES_KEY;
	if (keys.m_key && !is_set(lock, "m_key_lease_period"))
		keys.lease_seconds = LEASE_SECONDS;
	if (lock->may_have_company)
		return keys;
	keys.is_locked = true;
	if (!is_set(lock, "sa_key"))
		keys.sa_key = keyring_derived_sa_key(lock->setup.keyring);
	if (keys.m_key)
		return keys;
	/* A host sees the key that its port is given, so no two ports may have the same. */
	keys.m_key = keyring_derived_m_key(lock->setup.keyring);
	keys.per_port = true;
	keys.protection = PROTECTION_HIDES_KEY;
	keys.lease_seconds = keys.lease_seconds ? keys.lease_seconds : LEASE_SECONDS;
	return keys;
}

static bool apply_keys(struct lock *lock)
{
	struct fabric_keys keys = keys_wanted(lock);

	return keyring_use(lock->setup.keyring, &keys);
}

static void save(struct lock *lock)
{
	if (!lock->config->options.read_only)
		state_file_touch(lock->file, 0);
}

static struct earlier_manager *find_earlier(const struct lock *lock, uint64_t port_guid)
{
	for (size_t i = 0; i < lock->earlier_count; i++)
		if (lock->earlier[i].port_guid == port_guid)
			return UNCONST(struct earlier_manager, &lock->earlier[i]);
	return NULL;
}

static void add_earlier(struct lock *lock, uint64_t port_guid)
{
	if (lock->earlier_count < MAX_PEERS && !find_earlier(lock, port_guid))
		lock->earlier[lock->earlier_count++] =
			(struct earlier_manager){ port_guid, now_us(lock), false };
}

static void forget_earlier(struct lock *lock, struct earlier_manager *manager)
{
	*manager = lock->earlier[--lock->earlier_count];
	if (lock->is_closed)
		save(lock);
}

static bool has_lapsed(const struct lock *lock, const struct earlier_manager *manager)
{
	return !manager->is_present && now_us(lock) >= manager->seen_us + ABSENCE_LIMIT_US;
}

/* If the operator has set sm_key, that key decides who is a manager, and not the list. */
bool lock_admits(const struct lock *lock, uint64_t port_guid)
{
	const struct earlier_manager *manager = find_earlier(lock, port_guid);

	return !lock->is_closed || is_set(lock, "sm_key") ||
	       (manager && !has_lapsed(lock, manager));
}

void lock_use(struct lock *lock, const struct config *config, bool by_command)
{
	const struct config *files = config_ref(config_of_files(config));

	config_unref(lock->config);
	lock->config = files;
	/* Live partitions only add access, and only to the ports that they list. */
	lock->has_tenants = partitions_separate_hosts(files->partitions);
	for (size_t i = lock->earlier_count; by_command && i--;)
		if (!lock->earlier[i].is_present)
			forget_earlier(lock, &lock->earlier[i]);
	apply_keys(lock);
}

static bool holds_derived_key(const struct lock *lock, const struct device_port *port)
{
	return port->info.m_key_protection &&
	       keyring_is_derived(lock->setup.keyring, port->guid, port->info.m_key);
}

/* What the ports say about the lock. */
struct evidence {
	/* Hosts control their own ports, so only the switches and the local port prove anything. */
	bool is_locked;		 /* one of those is protected by its derived key */
	uint16_t protected_by;	 /* MasterSMLID of one that has a known M_Key, or 0 */
	bool has_open_switch;	 /* one that answers has no protection */
	bool any_port_is_locked; /* a port that answers is protected by its derived key */
};

static struct evidence gather_evidence(const struct lock *lock)
{
	const struct subnet *subnet = lock->setup.subnet;
	struct evidence evidence = { 0 };

	HASH_FOR_EACH(device, subnet->devices)
		DEVICE_FOR_EACH_PORT(port, device) {
			if (port_is_external(port) || device_is_failing(device))
				continue;
			evidence.has_open_switch |= !port->number && !port->info.m_key_protection;
			if (!port->info.m_key || !port->info.m_key_protection)
				continue;
			bool is_derived = holds_derived_key(lock, port);

			evidence.any_port_is_locked |= is_derived && (!port->number || port->peer);
			if (port->number && port != subnet->local)
				continue;
			evidence.is_locked |= is_derived;
			if (!evidence.protected_by)
				evidence.protected_by = port->info.sm_lid;
		}
	return evidence;
}

/* Any host can say that it is master. It is not, if the lock keeps it from the switches. */
static bool is_locked_out(const struct lock *lock, const struct peer *peer,
			  const struct evidence *evidence)
{
	const struct device_port *port = subnet_find_port(lock->setup.subnet, peer->place);
	bool is_named_as_master = port && port->info.lid == evidence->protected_by;

	/* One that has never answered may yet turn out to have the secret. */
	if (peer->has_secret || (is_named_as_master && !peer->heard_us))
		return false;
	if (evidence->is_locked || lock_admits(lock, peer->info.guid))
		return evidence->is_locked;
	return (evidence->protected_by && !is_named_as_master) ||
	       (lock->was_locked && !port_has_unknown_m_key(lock->setup.subnet->local));
}

static bool has_master(const struct peers *peers, bool with_secret)
{
	for (const struct peer *peer = peers->list; peer < peers->list + peers->count; peer++)
		if (peer->info.state == SM_MASTER && !peer->silent_since_us && !peer->locked_out &&
		    peer->has_secret == with_secret)
			return true;
	return false;
}

static void set_closed(struct lock *lock, bool is_closed)
{
	if (lock->is_closed != is_closed)
		save(lock);
	lock->is_closed = is_closed;
}

/* With takes_all, every peer that lacks the secret is an earlier manager. */
static void update_earlier(struct lock *lock, const struct peers *peers, bool takes_all)
{
	size_t count_before;

	for (size_t i = lock->earlier_count; i--;) {
		struct earlier_manager *manager = &lock->earlier[i];
		const struct peer *peer = peers_find(peers, manager->port_guid);

		if (has_lapsed(lock, manager) || (peer ? peer->has_secret : !lock->is_closed))
			forget_earlier(lock, manager);
	}
	count_before = lock->earlier_count;
	for (const struct peer *peer = peers->list; peer < peers->list + peers->count; peer++)
		if (!peer->has_secret && peer->is_allowed &&
		    (takes_all || (is_set(lock, "sm_key") && peer->has_sm_key)))
			add_earlier(lock, peer->info.guid);
	if (lock->is_closed && lock->earlier_count != count_before)
		save(lock);
	lock->may_have_company = false;
	for (size_t i = 0; i < lock->earlier_count; i++) {
		struct earlier_manager *manager = &lock->earlier[i];
		bool is_present = peers_find(peers, manager->port_guid);

		if (is_present || manager->is_present)
			manager->seen_us = now_us(lock);
		manager->is_present = is_present;
		lock->may_have_company |= is_present;
	}
}

static bool all_have_secret(const struct peers *peers)
{
	for (size_t i = 0; i < peers->count; i++)
		if (!peers->list[i].has_secret)
			return false;
	return true;
}

static enum peer_standing standing_of(const struct lock *lock, const struct peer *peer,
				      const struct evidence *evidence)
{
	if (peer->has_secret)
		return PEER_COUNTS;
	if (!lock_admits(lock, peer->info.guid))
		return PEER_IS_STRANGER;
	return peer->locked_out || (evidence->any_port_is_locked && peer->info.state != SM_MASTER) ?
		       PEER_AWAITS_UNLOCKING :
		       PEER_COUNTS;
}

static void follow_contest(struct lock *lock, const struct peers *peers,
			   const struct evidence *evidence)
{
	bool has_rival = false;

	for (const struct peer *peer = peers->list; peer < peers->list + peers->count; peer++)
		has_rival |= peer->standing == PEER_IS_STRANGER && peer->info.state == SM_MASTER;
	if (has_rival && lock->was_locked && evidence->has_open_switch)
		lock->contest = CONTESTED;
	else if (lock->contest == CONTESTED)
		lock->contest = CONTEST_WON;
}

bool lock_review(struct lock *lock, struct peers *peers, struct lock_situation situation)
{
	/* Looking at every port is left out of a master's usual rounds. */
	struct evidence evidence = situation.has_led && all_have_secret(peers) ?
					   (struct evidence){ 0 } :
					   gather_evidence(lock);

	for (struct peer *peer = peers->list; peer < peers->list + peers->count; peer++)
		peer->locked_out = is_locked_out(lock, peer, &evidence);
	/* The fabric was locked before this manager led it, so newcomers are strangers here too. */
	if (!situation.has_led &&
	    (evidence.is_locked ||
	     (is_wanted(lock) && lock->config->options.m_key && has_master(peers, true))))
		set_closed(lock, true);
	lock->keeps_held_lock = situation.holds_policy && lock->is_closed;
	if (is_wanted(lock)) {
		update_earlier(lock, peers,
			       !lock->is_closed || (!situation.is_master && !lock->was_locked &&
						    has_master(peers, false)));
		set_closed(lock, true);
	} else {
		if (situation.has_led || !evidence.is_locked)
			set_closed(lock, false);
		update_earlier(lock, peers, !lock->is_closed);
	}
	for (struct peer *peer = peers->list; peer < peers->list + peers->count; peer++)
		peer->standing = standing_of(lock, peer, &evidence);

	bool keys_changed = apply_keys(lock);
	const struct fabric_keys *keys = keyring_keys(lock->setup.keyring);

	if (!is_wanted(lock))
		lock->was_locked = false;
	else if (keys->is_locked && keys->protection)
		lock->was_locked |= situation.is_master || evidence.is_locked ||
				    (evidence.protected_by && has_master(peers, true));
	follow_contest(lock, peers, &evidence);
	return keys_changed;
}

bool lock_is_contested(const struct lock *lock)
{
	return lock->contest == CONTESTED;
}

bool lock_take_won_contest(struct lock *lock)
{
	bool is_won = lock->contest == CONTEST_WON;

	if (is_won)
		lock->contest = UNCONTESTED;
	return is_won;
}

static json_t *snapshot(void *context)
{
	const struct lock *lock = context;
	json_t *earlier = json_array();

	for (size_t i = 0; lock->is_closed && i < lock->earlier_count; i++)
		json_array_append_new(earlier, json_guid(lock->earlier[i].port_guid));
	return json_pack("{sb so}", "closed", lock->is_closed, "earlier_managers", earlier);
}

static bool restore(void *context, json_t *document)
{
	struct lock *lock = context;
	json_t *earlier = json_object_get(document, "earlier_managers");

	for (size_t i = 0; i < json_array_size(earlier); i++) {
		uint64_t port_guid;

		if (!json_to_guid(json_array_get(earlier, i), &port_guid)) {
			lock->earlier_count = 0;
			return false;
		}
		add_earlier(lock, port_guid);
	}
	lock->is_closed = json_get_flag(document, "closed");
	return true;
}

int lock_open(const struct lock_setup *setup, struct lock **opened, struct error *error)
{
	static const struct state_format format = {
		.name = "lock.json", .version = 1, .snapshot = snapshot, .restore = restore
	};
	struct lock *lock = xmalloc(sizeof(*lock));

	*lock = (struct lock){ .setup = *setup, .may_have_company = true };
	lock->file = state_file_create(setup->subnet->loop, setup->store, &format, lock);
	int result = state_file_load_or_set_aside(lock->file, error);

	if (result)
		lock_close(lock);
	else
		*opened = lock;
	return result;
}

void lock_close(struct lock *lock)
{
	if (!lock)
		return;
	state_file_destroy(lock->file);
	config_unref(lock->config);
	free(lock);
}

struct state_file *lock_file(const struct lock *lock)
{
	return lock->file;
}
