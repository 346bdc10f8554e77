#include "sm/store/keyring.h"

#include <sodium.h>
#include <string.h>

#include "base/alloc.h"
#include "base/json.h"
#include "mad/mad.h"

enum { MAX_KEYS = 8 };

struct key {
	uint64_t secret;
	bool per_port;
};

struct keyring {
	struct state_file *file;
	void (*saved)(void *context);
	void *context;
	struct fabric_keys in_force;
	struct key derived;
	uint64_t derived_sa_key;
	struct key wanted;
	struct key stored;	   /* the last that was wanted and safely saved */
	struct key keys[MAX_KEYS]; /* the newest first */
	unsigned int count;
};

static json_t *snapshot(void *context)
{
	const struct keyring *keyring = context;
	json_t *keys = json_array();

	for (unsigned int i = 0; i < keyring->count; i++)
		json_array_append_new(keys, json_pack("{so sb}", "m_key",
						      json_guid(keyring->keys[i].secret),
						      "per_port", keyring->keys[i].per_port));
	return json_pack("{so}", "keys", keys);
}

static bool restore(void *context, json_t *document)
{
	struct keyring *keyring = context;
	json_t *keys = json_object_get(document, "keys"), *entry;
	size_t i;

	if (!json_is_array(keys) || json_array_size(keys) > MAX_KEYS)
		return false;
	json_array_foreach(keys, i, entry) {
		json_t *per_port = json_object_get(entry, "per_port");

		keyring->keys[i].secret = json_get_guid(entry, "m_key");
		keyring->keys[i].per_port = json_is_true(per_port);
		if (!keyring->keys[i].secret || !json_is_boolean(per_port))
			return false;
	}
	keyring->count = (unsigned int)json_array_size(keys);
	keyring->stored = keyring->keys[0];
	return true;
}

static void note_if_stored(struct keyring *keyring)
{
	if (state_file_is_saved(keyring->file))
		keyring->stored = keyring->wanted;
}

static void on_saved(void *context)
{
	struct keyring *keyring = context;

	note_if_stored(keyring);
	keyring->saved(keyring->context);
}

static const struct state_format format = {
	.name = "keys.json",
	.version = 1,
	.snapshot = snapshot,
	.restore = restore,
	.saved = on_saved,
	.copy_name = "keys.json.copy",
};

static uint64_t derive(const struct secret *secret, const char *purpose)
{
	uint8_t key[SECRET_KEY_BYTES];

	secret_derive(secret, purpose, key);
	return key_is_well_known(wire_get64(key)) ? UINT64_MAX : wire_get64(key);
}

int keyring_create(const struct keyring_setup *setup, struct keyring **created, struct error *error)
{
	struct keyring *keyring = xmalloc(sizeof(*keyring));

	*keyring = (struct keyring){ .saved = setup->saved,
				     .context = setup->context,
				     .derived = { derive(setup->secret, "m_key"), true },
				     .derived_sa_key = derive(setup->secret, "sa_key") };
	keyring->file = state_file_create(setup->loop, setup->store, &format, keyring);
	int result = state_file_load(keyring->file, error);

	if (result) {
		keyring_destroy(keyring);
		return error_set(
			error, result,
			"%s. Ports may be locked with its keys: restore it from a backup or "
			"a standby, or remove it to go on with the configured m_key alone",
			error->text);
	}
	*created = keyring;
	return 0;
}

void keyring_destroy(struct keyring *keyring)
{
	if (keyring)
		state_file_destroy(keyring->file);
	free(keyring);
}

struct state_file *keyring_file(const struct keyring *keyring)
{
	return keyring->file;
}

static void want_m_key(struct keyring *keyring, uint64_t secret, bool per_port)
{
	unsigned int place = 0;

	keyring->wanted = (struct key){ secret, per_port };
	while (place < keyring->count &&
	       (keyring->keys[place].secret != secret || keyring->keys[place].per_port != per_port))
		place++;
	if (!secret || (!place && keyring->count)) {
		note_if_stored(keyring);
		return;
	}
	if (place == keyring->count && keyring->count < MAX_KEYS)
		keyring->count++;
	memmove(keyring->keys + 1, keyring->keys, MIN(place, MAX_KEYS - 1U) * sizeof(struct key));
	keyring->keys[0] = keyring->wanted;
	state_file_touch(keyring->file, 0);
}

bool keyring_use(struct keyring *keyring, const struct fabric_keys *keys)
{
	const struct fabric_keys *old = &keyring->in_force;
	bool differs = keys->m_key != old->m_key || keys->sa_key != old->sa_key ||
		       keys->per_port != old->per_port || keys->protection != old->protection ||
		       keys->lease_seconds != old->lease_seconds ||
		       keys->is_locked != old->is_locked;

	keyring->in_force = *keys;
	if (differs)
		want_m_key(keyring, keys->m_key, keys->per_port);
	return differs;
}

const struct fabric_keys *keyring_keys(const struct keyring *keyring)
{
	return &keyring->in_force;
}

uint64_t keyring_derived_m_key(const struct keyring *keyring)
{
	return keyring->derived.secret;
}

uint64_t keyring_derived_sa_key(const struct keyring *keyring)
{
	return keyring->derived_sa_key;
}

/* SipHash-2-4 of the GUID. Stored keys and other managers depend on this staying as it is. */
static uint64_t key_of_port(struct key key, uint64_t port_guid)
{
	uint8_t secret[crypto_shorthash_siphash24_KEYBYTES] = { 0 }, guid[8], derived[8];

	if (!key.per_port || !key.secret)
		return key.secret;
	wire_put64(secret, key.secret);
	wire_put64(guid, port_guid);
	crypto_shorthash_siphash24(derived, guid, sizeof(guid), secret);
	return MAX(wire_get64(derived), 1U);
}

bool keyring_is_derived(const struct keyring *keyring, uint64_t port_guid, uint64_t m_key)
{
	return m_key == key_of_port(keyring->derived, port_guid);
}

uint64_t keyring_wanted(const struct keyring *keyring, uint64_t port_guid, uint64_t present)
{
	/* The derived key cannot be lost while the secret is there. */
	if (state_file_is_saved(keyring->file) || keyring->wanted.secret == keyring->derived.secret)
		return key_of_port(keyring->wanted, port_guid);
	if (present || !keyring->wanted.secret)
		return present;
	return key_of_port(keyring->stored, port_guid);
}

unsigned int keyring_guess_count(const struct keyring *keyring)
{
	return keyring->count;
}

uint64_t keyring_guess(const struct keyring *keyring, uint64_t port_guid, unsigned int guess)
{
	struct key key = keyring->count ? keyring->keys[guess % keyring->count] : (struct key){ 0 };

	/* Ports with keys of their own answer a Get without the key. */
	return key.per_port && !port_guid ? 0 : key_of_port(key, port_guid);
}

uint64_t keyring_candidate(const struct keyring *keyring, uint64_t port_guid, unsigned int number)
{
	if (number > keyring->count)
		return 0;
	return key_of_port(number < keyring->count ? keyring->keys[number] : keyring->derived,
			   port_guid);
}
