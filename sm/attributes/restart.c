#include "sm/attributes/restart.h"

static bool has_steady_port(const struct device *device)
{
	DEVICE_FOR_EACH_PORT(port, device)
		if (port->rules_out_restart)
			return true;
	return false;
}

bool restart_is_ruled_out(const struct device *device)
{
	return device->sw.restart_check != TABLES_UNVERIFIED && has_steady_port(device);
}

/* Returns whether there are any. */
static bool mark_steady_ports(struct device *device)
{
	DEVICE_FOR_EACH_PORT(port, device)
		port->rules_out_restart = port->number && port->info.state >= PORT_ARMED;
	return has_steady_port(device);
}

static bool all_ports_are_read(const struct device *device)
{
	DEVICE_FOR_EACH_PORT(port, device)
		if (!block_is_known(port, ATTRIBUTE_PORT_INFO, 0))
			return false;
	return true;
}

/* It has new firmware, or is another switch with this GUID. A size is 0 until it has been read. */
static bool has_other_table_sizes(const struct switch_info *before, const struct switch_info *now)
{
	return (before->lft_cap && before->lft_cap != now->lft_cap) ||
	       (before->mft_cap && before->mft_cap != now->mft_cap) ||
	       (before->enforcement_cap && before->enforcement_cap != now->enforcement_cap);
}

void restart_note_switch_info(struct device *device, const struct switch_info *before, bool was_get)
{
	struct switch_state *sw = &device->sw;

	if (has_other_table_sizes(before, &sw->info) ||
	    (was_get && device->caches[ATTRIBUTE_LFT] && sw->info.lft_top != before->lft_top &&
	     sw->info.lft_top != sw->sent_top))
		device_note_restart(device);
	else if (was_get && !sw->info.port_state_change && sw->restart_check == LINKS_UNCHANGED &&
		 all_ports_are_read(device))
		mark_steady_ports(device);
	sw->sent_top = sw->info.lft_top;
}

static void judge_links(struct device *device)
{
	struct switch_state *sw = &device->sw;

	if (!device->caches[ATTRIBUTE_LFT]) {
		mark_steady_ports(device);
		sw->restart_check = LINKS_UNCHANGED;
	} else if (has_steady_port(device)) {
		sw->restart_check = LINKS_UNCHANGED;
	} else if (mark_steady_ports(device)) {
		sw->restart_check = LINKS_UNCHANGED;
		device_invalidate(device, CAUSE_POSSIBLE_RESTART);
	} else {
		sw->restart_check = TABLES_UNVERIFIED;
	}
}

void restart_note_port_info(struct device_port *port, uint16_t lid_before, bool was_get)
{
	struct device *device = port->device;

	port->rules_out_restart &= port->info.state >= PORT_ARMED;
	if (was_get && !port->number && lid_before && lid_before != port->info.lid) {
		device_note_restart(device);
	} else if (device->sw.restart_check != LINKS_UNCHANGED) {
		if (all_ports_are_read(device))
			judge_links(device);
	} else if (port->number && port->info.state >= PORT_ARMED && !has_steady_port(device)) {
		/* It counts only if no link has changed since the tables were written. */
		switch_check_links(device);
	}
}
