#include "sim/core/record.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "base/json.h"
#include "sim/core/model.h"

static const char *const rule_names[LAB_RULES] = {
	[RULE_DIRECTED_ROUTE] = "directed_route",
	[RULE_VERSION] = "version",
	[RULE_UNSUPPORTED] = "unsupported",
	[RULE_MODIFIER] = "modifier",
	[RULE_M_KEY] = "m_key",
	[RULE_EXTENDED_SPEEDS] = "extended_speeds",
	[RULE_SIBLING_PORT] = "sibling_port",
	[RULE_LID] = "lid",
	[RULE_PORT_STATE] = "port_state",
	[RULE_PHYSICAL_STATE] = "physical_state",
	[RULE_LINK_PARAMETER] = "link_parameter",
	[RULE_LINK_MISMATCH] = "link_mismatch",
	[RULE_LIFETIME] = "lifetime",
	[RULE_NO_ROUTE] = "no_route",
	[RULE_TABLE_TOP] = "table_top",
	[RULE_TABLE_ENTRY] = "table_entry",
	[RULE_UMAD] = "umad",
};

unsigned int record_slot_of(uint16_t attribute)
{
	if (!smp_attribute_name(attribute))
		return 0;
	if (attribute >= FIRST_VENDOR_ATTRIBUTE)
		return attribute - (unsigned int)(FIRST_VENDOR_ATTRIBUTE - STANDARD_ATTRIBUTES);
	return attribute < STANDARD_ATTRIBUTES ? attribute : 0;
}

static uint16_t attribute_of(unsigned int slot)
{
	return (uint16_t)(slot < STANDARD_ATTRIBUTES ?
				  slot :
				  slot - STANDARD_ATTRIBUTES + FIRST_VENDOR_ATTRIBUTE);
}

void record_request(struct lab *lab, const struct mad_header *header)
{
	struct lab_record *record = &lab->record;

	if (header->method & UMAD_METHOD_RESP_MASK)
		return;
	if (header->class == UMAD_CLASS_SUBN_ADM)
		record->sa_requests++;
	if (header->class == UMAD_CLASS_PERF_MGMT)
		record->performance_requests++;
	if (header->class == UMAD_CLASS_CONG_MGMT) {
		record->congestion_gets += header->method == UMAD_METHOD_GET;
		record->congestion_sets += header->method == UMAD_METHOD_SET;
	}
	if (!mad_class_is_smp(header->class))
		return;
	if (header->method == UMAD_METHOD_GET) {
		record->gets++;
		lab->gets[record_slot_of(header->attribute)]++;
	} else if (header->method == UMAD_METHOD_SET) {
		record->sets++;
		lab->sets[record_slot_of(header->attribute)]++;
		if (header->attribute == UMAD_SM_ATTR_LINEAR_FT)
			record->last_route_set_us = loop_now_us(lab->loop);
	}
	record->smps = record->gets + record->sets;
	record->traps += header->method == UMAD_METHOD_TRAP;
	record->represses += header->method == UMAD_METHOD_TRAP_REPRESS;
}

void record_breach(const struct lab_port *port, enum lab_rule rule, const char *format, ...)
{
	const struct lab *lab = port->node->lab;
	struct lab_record *record = &port->node->lab->record;
	va_list arguments;

	record->broken++;
	record->broken_by_rule[rule]++;
	if (record->breach_count == LAB_BREACHES_KEPT)
		return;

	struct lab_breach *breach = &record->breaches[record->breach_count++];
	size_t used =
		(size_t)snprintf(breach->text, sizeof(breach->text), "%s ",
				 topology_label(lab->topology, port_physical(port)->index).text);

	breach->rule = rule;
	va_start(arguments, format);
	vsnprintf(breach->text + used, sizeof(breach->text) - used, format, arguments);
	va_end(arguments);
}

const struct lab_record *lab_record(const struct lab *lab)
{
	return &lab->record;
}

void lab_record_reset(struct lab *lab)
{
	memset(&lab->record, 0, sizeof(lab->record));
	memset(lab->gets, 0, sizeof(lab->gets));
	memset(lab->sets, 0, sizeof(lab->sets));
}

uint32_t lab_inactive_ports(const struct lab *lab)
{
	uint32_t count = 0;

	for (uint32_t index = 0; index < lab->topology->port_count; index++) {
		const struct lab_port *port = &lab->ports[index];

		count += port->node->powered && port->info.state >= PORT_INIT &&
			 port->info.state < PORT_ACTIVE;
	}
	return count;
}

const char *lab_rule_name(enum lab_rule rule)
{
	return rule_names[rule];
}

static json_t *attributes_to_json(const uint64_t *counts)
{
	json_t *object = json_object();

	for (unsigned int slot = 1; slot < COUNTED_ATTRIBUTES; slot++) {
		const char *name = smp_attribute_name(attribute_of(slot));

		if (name)
			json_put_count(object, name, counts[slot]);
	}
	json_put_count(object, "other", counts[0]);
	return object;
}

json_t *lab_record_to_json(const struct lab *lab)
{
	const struct lab_record *record = &lab->record;
	json_t *object = json_object(), *rules = json_object(), *breaches = json_array();

	json_put_count(object, "smps", record->smps);
	json_object_set_new(object, "gets", attributes_to_json(lab->gets));
	json_object_set_new(object, "sets", attributes_to_json(lab->sets));
	json_put_count(object, "traps", record->traps);
	json_put_count(object, "trap_represses", record->represses);
	json_put_count(object, "sa_requests", record->sa_requests);
	json_put_count(object, "performance_requests", record->performance_requests);
	json_put_count(object, "congestion_gets", record->congestion_gets);
	json_put_count(object, "congestion_sets", record->congestion_sets);
	json_put_count(object, "most_smps_in_flight", record->most_smps_in_flight);
	json_put_count(object, "vl15_drops", record->vl15_drops);
	json_put_count(object, "lost", record->lost);
	if (record->first_fall_us && record->last_route_set_us > record->first_fall_us)
		json_object_set_new(
			object, "repair_seconds",
			json_real((double)(record->last_route_set_us - record->first_fall_us) /
				  1e6));
	json_put_count(object, "inactive_ports", lab_inactive_ports(lab));
	json_put_count(object, "rules_broken", record->broken);
	for (unsigned int rule = 0; rule < LAB_RULES; rule++)
		json_put_count(rules, rule_names[rule], record->broken_by_rule[rule]);
	json_object_set_new(object, "rules", rules);
	for (unsigned int i = 0; i < record->breach_count; i++)
		json_array_append_new(breaches, json_pack("{ssss}", "rule",
							  rule_names[record->breaches[i].rule],
							  "text", record->breaches[i].text));
	json_object_set_new(object, "breaches", breaches);
	return object;
}
