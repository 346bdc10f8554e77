#include "sm/plan/foreign_forwarding.h"

/* Such switches stay listed for as long as they are so. */
bool foreign_forwarding_bars_mastership(const struct subnet *subnet)
{
	const struct device_port *local = subnet->local;

	SUBNET_FOR_EACH_LISTED(device, subnet)
		if (forwarding_forbids_writes(&device->sw.forwarding) &&
		    (device_is_live(device) || device == local->device ||
		     (local->peer && device == local->peer->device)))
			return true;
	return false;
}

struct tally {
	unsigned int count;
	const struct device *first;
};

static void count_if(struct tally *tally, const struct device *device, bool counts)
{
	if (counts && !tally->count++)
		tally->first = device;
}

static void report(struct problems *problems, struct event event, struct tally tally,
		   const char *what, const char *consequence)
{
	if (!tally.count)
		return;
	const struct device_port *whole = &tally.first->ports[0];

	event.at = port_place(whole);
	if (tally.count == 1)
		problems_add(problems, event, "%s uses %s; %s", device_port_label(whole).text, what,
			     consequence);
	else
		problems_add(problems, event, "%u switches, such as %s, use %s; %s", tally.count,
			     device_port_label(whole).text, what, consequence);
}

bool foreign_forwarding_review(const struct subnet *subnet, bool has_written, bool is_rehearsal,
			       struct problems *problems)
{
	const char *refusal = has_written ? "the rest of the fabric is served, but not that part" :
					    "this manager cannot take over, and changes nothing";
	struct tally private_lfts = { 0 }, planes = { 0 }, adaptive = { 0 };
	bool is_proven = true;

	SUBNET_FOR_EACH_LISTED(device, subnet) {
		const struct forwarding_mode *mode = &device->sw.forwarding;

		count_if(&private_lfts, device, mode->has_private_lfts);
		count_if(&planes, device, mode->has_planes);
		count_if(&adaptive, device,
			 !forwarding_forbids_writes(mode) &&
				 mode->adaptive ==
					 (is_rehearsal ? ADAPTIVE_REWRITING : ADAPTIVE_LASTING));
		is_proven = is_proven && (forwarding_is_plain(mode) || device->node == NO_INDEX);
	}
	report(problems, (struct event){ .kind = "private_lfts", .priority = LOG_ERR },
	       private_lfts, "private LFTs, which cannot be turned off safely from here", refusal);
	report(problems, (struct event){ .kind = "multi_plane", .priority = LOG_ERR }, planes,
	       "several planes, whose configuration is not public", refusal);
	report(problems,
	       (struct event){ .kind = "adaptive_routing",
			       .priority = is_rehearsal ? LOG_WARNING : LOG_ERR },
	       adaptive, "adaptive routing or hashing",
	       is_rehearsal ?
		       "the table that is read there is not the one that forwards, and a takeover would write all of it" :
		       "writing the whole table did not end that, so proofs, repairs and drains may not hold there");
	return is_proven;
}
