#include "sm/discovery/traps.h"

#include "base/alloc.h"
#include "sm/access/paths.h"
#include "sm/access/sessions.h"
#include "sm/model/vports.h"
#include "sm/sa/sa.h"

/* After a burst, ten traps a second are handled for each device. Further ones are merged. */
#define TRAP_COST_US MILLISECONDS(100)
#define TRAP_BURST_US SECONDS(5)
#define STORM_DELAY_US SECONDS(1)

/* What a trap can say has changed. */
enum {
	CHANGED_LINKS = 1,
	CHANGED_SYSTEM_GUID = 2,
	CHANGED_NODE = 4,
	CHANGED_VPORT_STATES = 8,
	CHANGED_VPORTS = 16
};

struct traps {
	struct traps_setup setup;
	struct loop_timer *pool_timer;
};

static struct device_port *find_sender(const struct traps_setup *parts,
				       const struct mad_address *from)
{
	const struct topology *topology = parts->intent->topology;
	uint32_t port = topology ? topology_find_lid(topology, from->lid) : NO_INDEX;

	if (!from->lid)
		return parts->subnet->local;
	return port == NO_INDEX ? NULL :
				  subnet_find_port(parts->subnet, topology_place(topology, port));
}

/* Where each port has a key of its own, that of an unknown port cannot be guessed. */
static bool key_is_known(const struct traps_setup *parts, const struct device_port *sender)
{
	const struct keyring *keyring = parts->intent->keyring;

	if (sender && port_has_unknown_m_key(sender))
		return false;
	return (sender && sender->info.state && !sender->key_unsure) ||
	       !keyring_guess_count(keyring) || keyring_guess(keyring, 0, 0);
}

static void repress(const struct traps_setup *parts, const struct device_port *sender,
		    const uint8_t *trap, const struct mad_address *from)
{
	struct mad_header header = mad_header_decode(trap);
	struct mad_address to = *from;
	uint8_t mad[MAD_BYTES];

	/* A wrong key would only raise another trap. The sender repeats this one. */
	if (!key_is_known(parts, sender))
		return;
	memcpy(mad, trap, sizeof(mad));
	header.method = UMAD_METHOD_TRAP_REPRESS;
	mad_header_encode(&header, mad);
	/* A directed route is the sender's to choose, so no key must go along it. */
	if (header.class == UMAD_CLASS_SUBN_LID_ROUTED || !mad[SMP_HOP_COUNT_AT])
		wire_put64(mad + SMP_M_KEY_AT,
			   sender ? sender->m_key : keyring_guess(parts->intent->keyring, 0, 0));
	if (!to.lid && sender)
		to.lid = sender->info.lid;
	transactions_respond(parts->smps, mad, sizeof(mad), &to);
}

static bool is_storming(const struct traps_setup *parts, struct device_port *sender)
{
	struct device *device = sender->device;
	uint64_t now_us = loop_now_us(parts->subnet->loop);

	if (device->traps_paid_until_us <= now_us)
		device->storm_told = false;
	if (device->traps_paid_until_us < now_us + TRAP_BURST_US) {
		device->traps_paid_until_us =
			MAX(device->traps_paid_until_us, now_us) + TRAP_COST_US;
		return false;
	}
	if (!device->storm_told)
		events_emit(parts->subnet->events,
			    (struct event){ .kind = "trap_storm",
					    .priority = LOG_WARNING,
					    .at = port_place(sender) },
			    "%s sends too many traps; they are pooled until it calms down",
			    device_port_label(sender).text);
	device->storm_told = true;
	return true;
}

static void report_link_errors(const struct traps_setup *parts, struct device_port *sender,
			       const struct notice *notice)
{
	static const char *const causes[] = { "too many physical errors", "buffer overruns",
					      "no flow control updates" };
	const struct device_port *named = subnet_find_port(
		parts->subnet, (struct event_place){ sender->device->guid, notice_port(notice) });
	const struct device_port *port = named && named->number ? named : sender;

	events_emit(parts->subnet->events,
		    (struct event){ .kind = "link_errors",
				    .priority = LOG_WARNING,
				    .at = port_place(port),
				    .peer = port->peer ? port_place(port->peer) :
							 (struct event_place){ 0 } },
		    "%s reports %s on its link%s%s", device_port_label(port).text,
		    causes[notice->trap - UMAD_SM_LINK_INTEGRITY_THRESHOLD_TRAP],
		    port->peer ? " to " : "", port->peer ? device_port_label(port->peer).text : "");
}

/* The notice also holds the key that was tried, which may be nearly right: it is never shown. */
static void report_bad_key(const struct traps_setup *parts, const struct device_port *sender,
			   const struct notice *notice)
{
	static const char *const keys[] = { "M_Key", "P_Key", "Q_Key", "P_Key" };

	events_emit(parts->subnet->events,
		    (struct event){
			    .kind = "bad_key", .priority = LOG_WARNING, .at = port_place(sender) },
		    "%s dropped a packet with a wrong %s", device_port_label(sender).text,
		    keys[notice->trap - UMAD_SM_BAD_MKEY_TRAP]);
}

static void report(const struct traps_setup *parts, struct device_port *sender,
		   const struct notice *notice)
{
	enum vport_trap vport_trap = vport_trap_of(notice);

	if (vport_trap == VPORT_TRAP_BAD_PKEY || vport_trap == VPORT_TRAP_BAD_QKEY)
		events_emit(parts->subnet->events,
			    (struct event){ .kind = "bad_key",
					    .priority = LOG_WARNING,
					    .at = port_place(sender) },
			    "a virtual port of %s dropped a packet with a wrong %s",
			    device_port_label(sender).text,
			    vport_trap == VPORT_TRAP_BAD_PKEY ? "P_Key" : "Q_Key");
	/* These are about virtual functions, which those who can see the host may not see. */
	if (vport_trap)
		return;
	if (notice->generic && notice->trap >= UMAD_SM_LINK_INTEGRITY_THRESHOLD_TRAP &&
	    notice->trap <= UMAD_SM_WATCHDOG_TIMER_EXPIRED_TRAP)
		report_link_errors(parts, sender, notice);
	if (notice->generic && notice->trap >= UMAD_SM_BAD_MKEY_TRAP &&
	    notice->trap <= UMAD_SM_BAD_SWITCH_PKEY_TRAP)
		report_bad_key(parts, sender, notice);
	sa_forward_trap(parts->intent->sa, notice, sender->guid);
}

static unsigned int change_told_by(const struct notice *notice)
{
	if (vport_trap_of(notice) == VPORT_TRAP_STATE_CHANGE)
		return CHANGED_VPORT_STATES;
	if (vport_trap_of(notice) == VPORT_TRAP_LOCAL_CHANGE)
		return CHANGED_VPORTS;
	switch (notice->generic ? notice->trap : 0) {
	case UMAD_SM_LINK_STATE_CHANGED_TRAP:
		return CHANGED_LINKS;
	case UMAD_SM_SYS_IMG_GUID_CHANGED_TRAP:
		return CHANGED_SYSTEM_GUID;
	case UMAD_SM_LOCAL_CHANGES_TRAP:
		return CHANGED_NODE;
	default:
		return 0;
	}
}

static void look_at(const struct traps_setup *parts, struct device_port *sender,
		    unsigned int changes)
{
	if (changes & CHANGED_LINKS && device_is_switch(sender->device)) {
		/* Its route may cross the very cable that the trap is about. */
		device_doubt_route(sender->device);
		switch_check_links(sender->device);
		switch_read_links(sender->device);
	}
	if (changes & CHANGED_SYSTEM_GUID && paths_reach(sender) && paths_via(sender))
		port_probe_again(paths_via(sender));
	if (changes & CHANGED_NODE) {
		port_invalidate(sender, CAUSE_NODE_CHANGED);
		if (mastership_doubt_peer(parts->mastership, sender->guid))
			device_note_change(sender->device);
	}
	if (changes & (CHANGED_VPORT_STATES | CHANGED_VPORTS) && sender->vports)
		vports_read_again(sender->vports, changes & CHANGED_VPORTS);
	/* It is alive, so it need not wait for its next retry. */
	if (changes && device_is_failing(sender->device))
		session_retry_now(sender->device);
}

static void look_at_pooled(void *context)
{
	const struct traps_setup *parts = &((struct traps *)context)->setup;

	HASH_FOR_EACH(device, parts->subnet->devices) {
		DEVICE_FOR_EACH_PORT(port, device)
			if (device->pooled_traps && !port_is_external(port))
				look_at(parts, port, device->pooled_traps);
		device->pooled_traps = 0;
	}
}

static bool is_about_repress(const struct notice *notice)
{
	return notice->generic && notice->trap == UMAD_SM_BAD_MKEY_TRAP &&
	       notice_refused_method(notice) == UMAD_METHOD_TRAP_REPRESS;
}

void traps_receive(struct traps *traps, const uint8_t *mad, const struct mad_address *from)
{
	const struct traps_setup *parts = &traps->setup;
	const struct options *options = &parts->intent->config->options;
	struct device_port *sender = find_sender(parts, from);
	struct notice notice;

	notice_decode(&notice, mad + SMP_DATA_AT);

	bool is_master = mastership_self(parts->mastership).state == SM_MASTER;
	bool storming = is_master && sender && is_storming(parts, sender);

	/* A repress with the wrong key raises this trap, so answering each one would never end. */
	if (!is_about_repress(&notice) || (is_master && sender && !storming))
		repress(parts, sender, mad, from);
	if (!is_master)
		return;
	if (!sender) {
		if (options->sweep_on_trap)
			sweep_soon(parts->sweep);
		return;
	}
	if (!storming)
		report(parts, sender, &notice);
	if (!options->sweep_on_trap)
		return;
	if (!storming) {
		look_at(parts, sender, change_told_by(&notice));
		return;
	}
	sender->device->pooled_traps |= (uint8_t)change_told_by(&notice);
	loop_timer_start_within(traps->pool_timer, STORM_DELAY_US);
}

struct traps *traps_create(const struct traps_setup *setup)
{
	struct traps *traps = xmalloc(sizeof(*traps));

	traps->setup = *setup;
	traps->pool_timer = loop_timer_create(setup->subnet->loop, look_at_pooled, traps);
	return traps;
}

void traps_destroy(struct traps *traps)
{
	if (traps)
		loop_timer_destroy(traps->pool_timer);
	free(traps);
}
