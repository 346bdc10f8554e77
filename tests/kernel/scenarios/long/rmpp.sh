#!/bin/bash
# Long answers, segmented requests and loss through the kernel's RMPP, on 648 hosts; then osmtest.
# shellcheck source=tests/kernel/guest/scenario.sh
. "${IBSM_SOURCE:?}/tests/kernel/guest/scenario.sh"

node_records=0x11 port_records=0x12 path_records=0x35
hosts=648 switches=54

# answers RECORDS ARGUMENT...: sa_probe gets that many.
answers() {
	sa_probe "${@:2}" | tee answer
	assert_contains answer " $1 records"
}

kernel_megabytes() {
	awk '/SUnreclaim/ { print int($2 / 1024) }' /proc/meminfo
}

has_freed_memory() {
	(($(kernel_megabytes) < before + 16))
}

modprobe ib_umad
start_lab 'fattree2 36' node00000,node00300,node00647
start_manager "$manager" 0
await grep 'SUBNET UP' "$manager.0.log"

step tables
answers $((hosts + switches)) vhca1 5000 0 table $node_records
answers $((hosts + 37 * switches)) vhca1 5000 0 table $port_records
answers $((hosts + 37 * switches)) vhca0 5000 0 table $port_records
answers $((4 * hosts)) vhca1 5000 0 table 0x20
sa_probe vhca1 5000 0 table 0x31

step 'MultiPath, in one segment and in several'
mapfile -t guids < <(saquery -C vhca1 NR | awk -F. '/port_guid/ { print $NF }' | tail -n 100)
sizes=(3 11)
# OpenSM takes no more GIDs than that.
[[ $manager == opensm ]] || sizes+=(12 30 100)
for size in "${sizes[@]}"; do
	answers $((size - 1)) vhca1 5000 0 multi "${guids[@]:0:size}"
done

step 'many path queries'
sa_probe vhca1 5000 0 paths 5000 64

step 'a client that retries while the answer is on its way'
answers $((hosts + 37 * switches)) vhca1 20 500 table $port_records

step 'a client that leaves in the middle'
before=$(kernel_megabytes)
for _ in 1 2; do
	assert_status 124 timeout 0.2 sa_probe vhca1 5000 0 table $path_records
done
sleep 5
await has_freed_memory
answers $((hosts + switches)) vhca1 5000 0 table $node_records

step 'with 0.5% loss'
ibsm-lab fault loss 0.5% node00300
for _ in 1 2 3; do
	answers $((hosts + switches)) vhca1 20000 2 table $node_records
done
ibsm-lab fault quiet

step 'all paths, while the manager is polled'
start poller bash -c 'while sleep 0.3; do sminfo -C vhca2 -t 1000 || echo unanswered; done'
poller=$!
answers $(((hosts + switches) ** 2)) vhca1 100000 0 table $path_records
stop "$poller"
assert_contains poller.log MASTER
assert_lacks poller.log unanswered
assert_no_rule_broken
stop "$manager_pid"
stop_lab

step 'osmtest, on a small fabric'
rm -r "$manager.0"
start_lab 'fattree2 4' node00000,node00003
start_manager "$manager" 0
await grep 'SUBNET UP' "$manager.0.log"
for flow in c v 'm -M1' 'm -M2' a 'v -G' 'm -M1 -G'; do
	# shellcheck disable=SC2086 # its words
	osmtest -g "$(guid 1)" -l osmtest.log -f $flow >flow.log 2>&1
	assert_contains flow.log PASS
done
