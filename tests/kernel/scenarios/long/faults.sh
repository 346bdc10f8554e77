#!/bin/bash
# Faults and changes of policy under real IPoIB hosts.
# shellcheck source=tests/kernel/guest/scenario.sh
. "${IBSM_SOURCE:?}/tests/kernel/guest/scenario.sh"

open='Default=0x7fff, ipoib: ALL=full;'

all_ping() {
	are_active 0 1 2 && pings 1 10.0.0.3 && pings 2 10.0.0.1
}

modprobe ib_umad
start_lab 'fattree2 4' node00000,node00003,node00007
make_hosts 0 1 2
set_partitions "$open"
start_manager "$manager" 0 -P partitions
await all_ping

for node in node00003 node00000; do
	step "the cable of $node"
	ibsm-lab unlink $node 1
	await fails all_ping
	sleep 2
	ibsm-lab relink $node 1
	await all_ping
done
for leaf in leaf01 leaf00; do
	step "$leaf reboots"
	ibsm-lab fault reboot $leaf 2s
	await fails all_ping
	await all_ping
done

step 'a restart with state'
start_pinging 1 10.0.0.3
stop "$manager_pid"
start_manager "$manager" 0 -P partitions
await is_master 0 1
assert_no_ping_lost

step 'an interface goes down and up twenty times'
for _ in {1..20}; do
	printf 'link set ib1 %s\n' down up
done | ip -n h1 -batch -
await all_ping
await has_memberships 12

step 'a partition with a full and a limited member'
add_child 1 0x8010
add_child 2 0x8010
set_partitions "$open" "blue=0x10, ipoib, mtu=5: $(guid 1)=full, $(guid 2)=limited;"
await pings 1 10.1.0.3

step 'the limited member is taken out'
set_partitions "$open" "blue=0x10, ipoib, mtu=5: $(guid 1)=full;"
await fails pings 1 10.1.0.3
await all_ping

step 'the default partition becomes limited'
limited='Default=0x7fff, ipoib: ALL=limited, SELF=full;'
set_partitions "$limited" "blue=0x10, ipoib, mtu=5: $(guid 1)=full, $(guid 2)=full;"
await port_has 1 pkeys/0 0x7fff
await pings 1 10.1.0.3
await pings 2 10.0.0.1
fails pings 1 10.0.0.3

step "the partition's MTU changes"
set_partitions "$limited" "blue=0x10, ipoib, mtu=4: $(guid 1)=full, $(guid 2)=full;"
sleep 3
await pings 1 10.1.0.3
ip -n h1 link del p1
ip -n h2 link del p2
set_partitions "$open"
await all_ping

step 'a restart with LMC 2, another prefix and an M_Key'
printf '%s\n' 'lmc 2' 'subnet_prefix 0xfe80000000001234' 'm_key 0x1122334455667788' \
	'm_key_protection_level 2' >options
stop "$manager_pid"
start_manager "$manager" 0 -P partitions -F options
await port_has 2 gids/0 fe80:0000:0000:1234
await port_has 1 lid_mask_count 2
await all_ping

step 'a restart under that M_Key'
stop "$manager_pid"
start_manager "$manager" 0 -P partitions -F options
await has_memberships 12
await all_ping
assert_no_rule_broken m_key
