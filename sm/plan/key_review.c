#include "sm/plan/key_review.h"

#include "base/alloc.h"
#include "conf/settings.h"

/* A key of fewer than 14 hexadecimal digits was probably not drawn at random. */
static bool is_short(uint64_t key)
{
	return !key_is_well_known(key) && key < UINT64_C(1) << 52;
}

static const char *m_key_exposure(const struct fabric_keys *keys)
{
	if (!keys->m_key)
		return "m_key is 0, so root on any host can rewrite P_Key tables and routes, or "
		       "become master";
	if (key_is_well_known(keys->m_key))
		return "m_key is well known, so root on any host can rewrite P_Key tables and routes";
	if (!keys->protection)
		return "m_key_protection_level is 0, so any host can read the M_Keys, and then "
		       "rewrite P_Key tables and routes";
	if (!keys->per_port)
		return "all ports share one m_key, so a host that sees the key of its own port can "
		       "rewrite all others";
	return NULL;
}

static bool is_set_to_well_known(const struct config *config, const char *option, uint64_t key)
{
	return settings_find(config->settings, option)->text && key_is_well_known(key);
}

void review_keys(const struct lock *lock, const struct fabric_keys *keys,
		 const struct config *config, struct problems *problems)
{
	const struct options *options = &config->options;
	bool is_deferred = lock_is_deferred(lock);
	const char *exposures[] = {
		is_deferred && !keys->m_key ? NULL : m_key_exposure(keys),
		is_set_to_well_known(config, "sm_key", options->sm_key) &&
				!options->allowed_sm_guids.count ?
			"sm_key is well known, so any host that starts a manager unlocks the fabric, "
			"and can become master" :
			NULL,
		is_set_to_well_known(config, "sa_key", options->sa_key) && options->sa_key ?
			"sa_key is well known, so the SA trusts any host" :
			NULL,
		is_short(options->m_key) && keys->per_port ?
			"m_key is short, so a host can work it out from the key of its own port" :
			NULL,
		is_short(options->sm_key) && !options->allowed_sm_guids.count ?
			"sm_key is short, so any host can work it out from an answer to SMInfo" :
			NULL,
		is_short(options->sa_key) ? "sa_key is short, so a host can guess it" : NULL,
		options->congestion_control && !key_is_well_known(options->cc_key) ?
			"cc_key is sent to every host, which can then change the congestion "
			"settings of the ports that it reaches" :
			NULL,
	};
	struct error text = { "" };

	if (is_deferred)
		problems_add(problems,
			     (struct event){ .kind = "fabric_unlocked", .priority = LOG_WARNING },
			     "the fabric has tenants, but stays unlocked for a manager that lacks "
			     "the secret; meanwhile %s",
			     keys->m_key ? "only the keys in the configuration protect it" :
					   "root on any host can take it over");
	for (size_t i = 0; i < ARRAY_SIZE(exposures); i++)
		if (exposures[i])
			error_set(&text, 0, "%s%s%s", text.text, *text.text ? "; " : "",
				  exposures[i]);
	if (*text.text && lock_has_tenants(lock))
		problems_add(problems,
			     (struct event){ .kind = "keys_exposed", .priority = LOG_WARNING },
			     "the configured keys expose the tenants: %s", text.text);
}
