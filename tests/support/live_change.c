#include "tests/support/live_change.h"

#include <errno.h>
#include <stdio.h>

#include "sm/policy/live_partitions.h"
#include "sm/replication/replication.h"
#include "tests/support/test.h"

enum { MAX_HOSTS = 64 };

int live_change_submit(struct rig *rig, unsigned int which, struct live_change change,
		       struct change_ticket *ticket)
{
	struct manager *manager = rig->managers[which];
	struct live_member members[MAX_HOSTS];
	char name[sizeof("tenant4294967295")];
	struct partition_change planned = {
		.partition = { name, (uint16_t)(FIRST_LIVE_PKEY + change.tenant),
			       !change.lacks_ipoib, DEFAULT_GROUP_MTU, DEFAULT_GROUP_RATE, 0 },
		.kind = change.removes ? CHANGE_REMOVE : CHANGE_ADD,
		.deletes_if_emptied = true,
		.members = members,
	};
	json_t *edits = json_object();
	struct error error;

	snprintf(name, sizeof(name), "tenant%u", change.tenant);
	for (unsigned int host = 0; host < MAX_HOSTS; host++)
		if (change.hosts >> host & 1)
			members[planned.member_count++] = (struct live_member){
				rig->topology->ports[rig_host(rig, host)].guid,
				planned.partition.pkey, !change.is_limited, change.index0
			};

	int result = replication_check_change(manager_replication(manager), &error);

	if (!result)
		result = live_partitions_plan(manager_config(manager),
					      table_store_latest(manager_tables(manager)), &planned,
					      edits, &error);
	if (!result)
		table_store_commit(manager_tables(manager), edits, "a test",
				   change.summary ? change.summary : "a change", ticket);
	json_decref(edits);
	return result;
}

static bool has_ended(struct rig *rig, void *ticket)
{
	return ((const struct change_ticket *)ticket)->result != -EINPROGRESS;
}

int live_change_await(struct rig *rig, struct change_ticket *ticket)
{
	assert_true(rig_run_until(rig, has_ended, ticket, SECONDS(30)));
	return ticket->result;
}

int live_change_make(struct rig *rig, unsigned int which, struct live_change change)
{
	struct change_ticket ticket = { 0 };
	int result = live_change_submit(rig, which, change, &ticket);

	return result ? result : live_change_await(rig, &ticket);
}

uint16_t live_key_held(const struct rig *rig, uint32_t port, unsigned int tenant)
{
	for (unsigned int slot = 0; slot < lab_pkey_capacity(rig->lab, port); slot++)
		if ((lab_pkey(rig->lab, port, slot) & PKEY_BASE_MASK) == FIRST_LIVE_PKEY + tenant)
			return lab_pkey(rig->lab, port, slot);
	return 0;
}
