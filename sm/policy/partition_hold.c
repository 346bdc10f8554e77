#include "sm/policy/partition_hold.h"

void partition_hold_use(struct partition_hold *hold, const struct config *config,
			enum config_origin origin, bool is_master)
{
	struct policy_notes notes = hold->applied->notes;
	bool has_file = config->partitions->from_file;

	pkey_policy_use(hold->policy, config);
	if (origin == CONFIG_BY_COMMAND ||
	    (origin == CONFIG_AT_START && has_file && !notes.had_partition_file))
		notes.partitions_held = false;
	if (notes.partitions_held && is_master) {
		hold->difference = pkey_policy_compare(hold->policy);
		notes.partitions_held = hold->difference.widened;
	}
	if (!notes.partitions_held) {
		hold->difference = (struct pkey_difference){ 0 };
		pkey_policy_release(hold->policy);
	}
	if (!notes.partitions_held && is_master)
		notes.partitions_digest = partitions_digest(config_of_files(config)->partitions);
	notes.had_partition_file |= has_file;
	applied_policy_update(hold->applied, notes);
}

void partition_hold_stand_by(struct partition_hold *hold, bool is_in_step)
{
	struct policy_notes notes = hold->applied->notes;

	hold->difference =
		is_in_step ? (struct pkey_difference){ 0 } : pkey_policy_compare(hold->policy);
	/*
	 * Stored, so that the hold also applies if this manager restarts just as the master dies.
	 */
	notes.partitions_held = hold->difference.widened;
	applied_policy_update(hold->applied, notes);
}

void partition_hold_take_over(struct partition_hold *hold, const struct config *config,
			      bool follows_another, bool is_in_step)
{
	struct policy_notes notes = hold->applied->notes;
	uint64_t digest = partitions_digest(config_of_files(config)->partitions);

	hold->difference = (struct pkey_difference){ 0 };
	/* Having no file at all is more likely an oversight than a wish to open the fabric. */
	if (!is_in_step &&
	    (follows_another || notes.partitions_held || !config->partitions->from_file))
		hold->difference = pkey_policy_compare(hold->policy);
	/*
	 * No hold is needed to restore the policy that this manager last applied, on an open
	 * fabric.
	 */
	if (hold->difference.was_opened && notes.partitions_digest == digest)
		hold->difference = (struct pkey_difference){ 0 };
	notes.partitions_held = hold->difference.widened;
	if (notes.partitions_held) {
		pkey_policy_hold(hold->policy);
	} else {
		pkey_policy_release(hold->policy);
		notes.partitions_digest = digest;
	}
	applied_policy_update(hold->applied, notes);
}
