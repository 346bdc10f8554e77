/*
 * Every option, declared once. Those that have an effect are in option_table.c, and ibsmd.conf(5)
 * is tested against them. OpenSM's others are in inert_options.c.
 */
#ifndef CONF_OPTION_TABLE_H
#define CONF_OPTION_TABLE_H

#include "base/json.h"
#include "conf/options.h"

#define OPENSM_PARTITIONS_PATH "/etc/opensm/partitions.conf"
#define OPENSM_QOS_POLICY_PATH "/etc/opensm/qos-policy.conf"
#define OPENSM_PREFIX_ROUTES_PATH "/etc/opensm/prefix-routes.conf"
#define OPENSM_CACHE_PATH "/var/cache/opensm"

enum option_kind {
	OPTION_FLAG,	  /* bool */
	OPTION_NUMBER,	  /* unsigned int */
	OPTION_CHOICE,	  /* unsigned int */
	OPTION_GUID,	  /* uint64_t */
	OPTION_SECRET,	  /* uint64_t, never shown */
	OPTION_TEXT,	  /* char * */
	OPTION_GUID_LIST, /* struct guid_list */
	OPTION_VLARB,	  /* struct vlarb_table */
	OPTION_SL2VL,	  /* uint64_t */
	OPTION_PORT_MASK, /* struct port_mask */
	OPTION_DELAY,	  /* uint16_t */
	OPTION_DELAYS,	  /* struct delay_table */
	OPTION_BY_SL,	  /* struct values_by_sl, to which each of the option's lines adds */
};

struct option_spec {
	const char *name;
	enum option_kind kind;
	size_t offset;		  /* in struct options */
	const char *default_text; /* NULL for none */
	unsigned int min, max;
	const char *choices;
	const char *inherits;	/* the option whose value, if set, stands in for a default */
	const char *unset_text; /* what OpenSM writes for "not set", besides (null) */
};

extern const struct option_spec option_specs[];
extern const size_t option_spec_count;

/* In any letter case; NULL if there is none. */
const struct option_spec *option_spec_find(const char *name);
/* Stores text, or NULL for no value, in the option's member. */
int option_parse(const struct option_spec *spec, const char *text, struct options *options,
		 struct error *why);
/* The parsed value, so that two spellings of one value give the same JSON. */
json_t *option_to_json(const struct option_spec *spec, const struct options *options);
void options_release(struct options *options);

/* Whether path is default_path, as any of the usual builds of OpenSM would have it. */
bool is_opensm_default_path(const char *path, const char *default_path);

/* An option of OpenSM that is accepted and does nothing. */
struct inert_option {
	const char *name, *default_text, *reason;
	bool is_missing_feature; /* it turns on a feature for which ibsmd has no equivalent */
};

extern const struct inert_option inert_options[];
extern const size_t inert_option_count;

const struct inert_option *inert_option_find(const char *name);
/* 1 if text is OpenSM's default, 0 if it is another value of that kind, or -EINVAL. */
int inert_option_is_default(const struct inert_option *option, const char *text, struct error *why);

#endif
