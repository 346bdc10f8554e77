/* The QoS policy, in the syntax of OpenSM's qos-policy.conf: which level a path gets. */
#ifndef CONF_QOS_POLICY_H
#define CONF_QOS_POLICY_H

#include "conf/partitions.h"

struct qos_policy;

struct qos_query {
	const struct topology *topology;
	const struct partitions *partitions;
	uint32_t source, destination, manager; /* end ports */
	uint16_t pkey;			       /* the path's partition, asked for or not */
	bool names_pkey, has_service_id, has_qos_class;
	uint64_t service_id;
	uint16_t qos_class;
};

struct qos_level {
	const char *name;
	const char *rule; /* the rule that matched, for people, with its file and line */
	bool has_sl, has_mtu_limit, has_rate_limit, has_packet_life;
	uint8_t sl, mtu_limit, rate_limit, packet_life; /* the SA's codes */
};

/* Partitions that the file names are looked up in partitions, and not kept. */
int qos_policy_read(const char *path, const struct partitions *partitions,
		    const struct warnings *warnings, struct qos_policy **policy,
		    struct error *error);
/* NULL is allowed. */
void qos_policy_destroy(struct qos_policy *policy);

/*
 * Finds the level of a path: the first rule that matches counts. But if the query names no P_Key, a
 * rule with a P_Key condition counts only when no other rule, the default aside, matches. False if
 * no rule matches and there is no default. Strings live as long as the policy.
 */
bool qos_policy_match(const struct qos_policy *policy, const struct qos_query *query,
		      struct qos_level *level);

/* Warns, briefly and with file and line, of port names and GUIDs that topology lacks. */
void qos_policy_check_members(const struct qos_policy *policy, const struct topology *topology,
			      const struct warnings *warnings);

/* One more than the highest SL that the policy gives out. */
unsigned int qos_policy_sl_count(const struct qos_policy *policy);

#endif
