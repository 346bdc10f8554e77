#include "sm/plan/vport_troubles.h"

#include <inttypes.h>

#include "base/alloc.h"
#include "base/digest.h"

#define CHECK_FAILED "vport_check_failed"
#define REFUSED "vport_refused"
#define OUT_OF_LIDS "vport_out_of_lids"
#define NOT_ACTIVE "vport_not_active"
#define TABLE_FULL "vport_pkeys_missing"

static const char *failed_check(const struct vport *vport)
{
	if (vport->failed_checks & ATTRIBUTE_BIT(ATTRIBUTE_VPORT_INFO))
		return "is left as it was: its VPortInfo is refused, or shows the host's GUID or "
		       "another state";
	if (vport->failed_checks & ATTRIBUTE_BIT(ATTRIBUTE_VNODE_INFO))
		return "is left as it was: its VNodeInfo is refused, or gives a P_Key table that "
		       "cannot be right";
	if (vport->all->trial == TRIAL_FAILED)
		return "is left as it was: a trial did not show that its P_Key table is apart from "
		       "the host's";
	return "is left as it was: modifiers do not select the blocks of its P_Key table as assumed";
}

struct vport_trouble vport_trouble_of(const struct intent *intent, const struct vport *vport)
{
	static const char *const verdicts[] = {
		[VPORT_NO_GUID] = "is not served: its host has given it no GUID",
		[VPORT_GUID_IN_USE] = "is not served: its GUID is another port's",
		[VPORT_GUID_NOT_BOUND] = "is not served: vport_bindings_file forbids its GUID here",
	};

	if (!vport_is_proven(vport))
		return (struct vport_trouble){ vports_are_read(vport->all) ? CHECK_FAILED : NULL,
					       failed_check(vport) };
	if (vport->verdict > VPORT_ACCEPTED)
		return (struct vport_trouble){ REFUSED, verdicts[vport->verdict] };
	if (vport->lacks_lid)
		return (struct vport_trouble){
			OUT_OF_LIDS,
			"is not served: all LIDs are in use, or kept for physical ports"
		};
	if (vport->refusals >= VPORT_MAX_REFUSALS)
		return (struct vport_trouble){ NOT_ACTIVE, "does not take its keys, LID or state" };
	if (vport->is_served && !pkey_policy_vport_fits(intent->pkey_policy, vport))
		return (struct vport_trouble){
			TABLE_FULL,
			"lacks some of its partitions: its P_Key table, or its switch port's, is full"
		};
	return (struct vport_trouble){ 0 };
}

static struct vport_trouble trouble_of_port(const struct vports *vports)
{
	if (vports->endangers_host)
		return (struct vport_trouble){
			NOT_ACTIVE, "is being kept without virtual ports, since the host's own did "
				    "not become Active"
		};
	if (vports->refusals >= VPORT_MAX_REFUSALS)
		return (struct vport_trouble){ NOT_ACTIVE, "does not take VirtualizationInfo" };
	if (vports->info.is_enabled && vports->info.top_index > VPORT_MAX_INDEX)
		return (struct vport_trouble){ CHECK_FAILED, "has virtual ports above index 1023, "
							     "which are left as they are" };
	return (struct vport_trouble){ 0 };
}

static uint64_t add_trouble(uint64_t digest, struct vport_trouble trouble, uint64_t guid)
{
	return trouble.kind ? digest_add_bytes(digest_add(digest, guid), trouble.text,
					       strlen(trouble.text)) |
				      1 :
			      digest;
}

void vport_troubles_drop(struct vport_troubles *troubles, struct vports *vports)
{
	if (!vports->trouble_digest)
		return;
	TAILQ_REMOVE(&troubles->ports, vports, trouble_listing);
	vports->trouble_digest = 0;
	troubles->is_outdated = true;
}

void vport_troubles_review(struct vport_troubles *troubles, const struct intent *intent,
			   struct vports *vports)
{
	uint64_t digest = add_trouble(0, trouble_of_port(vports), 0);

	FOR_EACH_FUNCTION(vport, vports)
		digest = add_trouble(digest, vport_trouble_of(intent, vport), vport->info.guid);
	if (digest == vports->trouble_digest)
		return;
	vport_troubles_drop(troubles, vports);
	if (digest)
		TAILQ_INSERT_TAIL(&troubles->ports, vports, trouble_listing);
	vports->trouble_digest = digest;
	troubles->is_outdated = true;
}

/* One problem stands for all functions of the port that have trouble of that kind. */
static void tell_kind(struct problems *problems, const struct intent *intent,
		      const struct vports *vports, const char *kind)
{
	struct event event = { .kind = kind,
			       .priority = LOG_WARNING,
			       .at = port_place(vports->port) };
	struct vport_trouble own = trouble_of_port(vports), first = { 0 };
	const struct vport *example = NULL;
	unsigned int count = 0;
	char others[48] = "";

	if (own.kind && !strcmp(own.kind, kind)) {
		problems_add(problems, event, "%s %s", device_port_label(vports->port).text,
			     own.text);
		return;
	}
	FOR_EACH_FUNCTION(vport, vports) {
		struct vport_trouble trouble = vport_trouble_of(intent, vport);

		if (!trouble.kind || strcmp(trouble.kind, kind) != 0 || count++)
			continue;
		example = vport;
		first = trouble;
	}
	if (count > 1)
		snprintf(others, sizeof(others), " (and %u more of that port)", count - 1);
	if (example)
		problems_add(problems, event, "virtual port %u (0x%016" PRIx64 ") of %s %s%s",
			     example->index, example->info.guid,
			     device_port_label(vports->port).text, first.text, others);
}

void vport_troubles_tell(struct vport_troubles *troubles, const struct intent *intent)
{
	static const char *const kinds[] = { CHECK_FAILED, REFUSED, OUT_OF_LIDS, NOT_ACTIVE,
					     TABLE_FULL };
	const struct vports *vports;

	if (!troubles->is_outdated)
		return;
	troubles->is_outdated = false;
	problems_begin(&troubles->problems);
	TAILQ_FOREACH(vports, &troubles->ports, trouble_listing)
		for (size_t i = 0; i < ARRAY_SIZE(kinds); i++)
			tell_kind(&troubles->problems, intent, vports, kinds[i]);
}
