#!/bin/bash
# Several managers, on one port and on several.
# shellcheck source=tests/kernel/guest/scenario.sh
. "${IBSM_SOURCE:?}/tests/kernel/guest/scenario.sh"

# takes_over N
takes_over() {
	await is_master "$1" 1
	await pings 1 10.0.0.3
}

start_lab 'fattree2 4' node00000,node00003,node00007,node00005
make_hosts 1 2

step 'an adapter, but no ib_umad'
start plain ibsmd
plain=$!
await grep 'vhca0 needs the kernel module ib_umad' plain.log
assert_lacks plain.log ibwarn
stop "$plain"
modprobe ib_umad

step 'by hand, with the defaults'
ibsmd --read-only --once 2>read-only.log
assert_contains read-only.log 'would set LinearForwardingTable'
fails are_active 0
start user setpriv --reuid 1000 --regid 1000 --clear-groups ibsmd --state-dir /tmp/state
user=$!
await grep 'it needs root' user.log
stop "$user"

step 'OpenSM is master'
start_manager opensm 0 -p 5
opensm=$manager_pid
takes_over 0
for number in 0 3; do
	ibsmd -g "$(guid $number)" --state-dir read-only --read-only --maxsmps 4 --once 2>read-only.log
	assert_lacks read-only.log 'would set LinearForwardingTable'
done

step "ibsmd waits for OpenSM's port without filling the kernel's log"
start_manager ibsmd 0
await grep 'another subnet manager' ibsmd.0.log
sleep 5
assert_equal "$(dmesg | grep -c 'already in use')" 1 "the kernel's complaints"
stop "$manager_pid"
is_master 0 1

step 'ibsmd takes over'
start_pinging 1 10.0.0.3
start_manager ibsmd 3 -p 10
takes_over 3
assert_no_ping_lost

step 'ibsmd dies, and OpenSM takes over'
kill_manager "$manager_pid"
takes_over 0

step 'ibsmd is standby, and OpenSM stops'
start_manager ibsmd 3 -p 1
await grep 'now standby' ibsmd.3.log
stop "$opensm"
takes_over 3

step 'a second ibsmd takes over'
start_pinging 1 10.0.0.3
start_manager ibsmd 0 -p 12
second=$manager_pid
takes_over 0
assert_no_ping_lost

step 'it hangs, with its port open'
kill -STOP "$second"
takes_over 3
kill -CONT "$second"
takes_over 0

step 'its host loses power'
ibsm-lab fault remove node00000
takes_over 3
ibsm-lab fault restore node00000
await are_active 0
takes_over 0

step 'one that waits for a port gets it when its holder ends'
start waiter ibsmd -g "$(guid 0)" -p 12 --state-dir waiter --socket waiter.sock
await grep 'another subnet manager' waiter.log
stop "$second"
await grep 'SUBNET UP' waiter.log
takes_over 0
assert_no_rule_broken
