#!/bin/bash
# What changes of the P_Key table do to IPoIB.
# shellcheck source=tests/kernel/guest/scenario.sh
. "${IBSM_SOURCE:?}/tests/kernel/guest/scenario.sh"

open='Default=0x7fff, ipoib: ALL=full;'

# hosts_have INDEX PKEY
hosts_have() {
	port_has 1 "pkeys/$1" "$2" && port_has 2 "pkeys/$1" "$2"
}

modprobe ib_umad
start_lab 'fattree2 4' node00000,node00003,node00007
make_hosts 1 2
set_partitions "$open"
start_manager "$manager" 0 -P partitions
await pings 1 10.0.0.3

step 'Linux joins as soon as it has a new key'
for key in 10 11 12 13 14; do
	add_child 1 "0x80$key"
	add_child 2 "0x80$key"
	set_partitions "$open" "blue=0x$key, ipoib: ALL=full;"
	await pings 1 10.1.0.3
	ip -n h1 link del p1
	ip -n h2 link del p2
done
dmesg >kernel.log
if [[ $manager == ibsmd ]]; then
	assert_lacks kernel.log 'join failed'
	assert_lacks ibsmd.0.log 'cannot join'
fi

for after in '' 'blue=0x10, ipoib: ALL=full;'; do
	step "a partition takes index 0, and then the file says: ${after:-nothing of it}"
	set_partitions "$open" 'blue=0x10, ipoib, indx0: ALL=full;'
	await hosts_have 0 0x8010
	await pings 1 10.0.0.3
	set_partitions "$open" "$after"
	await hosts_have 0 0xffff
	await pings 1 10.0.0.3
done

step 'a restart'
stop "$manager_pid"
start_manager "$manager" 0 -P partitions
await is_master 0 1
await pings 1 10.0.0.3
hosts_have 0 0xffff
assert_no_rule_broken
