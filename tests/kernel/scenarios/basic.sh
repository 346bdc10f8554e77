#!/bin/bash
# Bring-up, IPoIB, the SA's tables over the kernel's RMPP, rdma_cm, and restarts without state.
# shellcheck source=tests/kernel/guest/scenario.sh
. "${IBSM_SOURCE:?}/tests/kernel/guest/scenario.sh"

modprobe -a ib_umad rdma_ucm
start_lab 'fattree2 4' node00000,node00003,node00007
prints 'State: Init' ibstat vhca0
prints 'Channel Adapter' smpquery -C vhca0 -D nodeinfo 0
make_hosts 0 1 2

step bring-up
start_manager "$manager" 0
await are_active 0 1 2
await pings 1 10.0.0.3
await pings 1 10.0.0.1
await prints DUP on_host 1 ping -6 -c2 -W1 -I ib1 ff02::1
is_master 0 0
is_master 0 1
prints MASTER sminfo -C vhca0 -D 0

step 'tables, from another host and from the same'
for table in CPI NR PIR SL2VL PKTR VLAR SR IIR LR MCMR LFTR MFTR GIR SWIR SMIR PR; do
	saquery -C vhca1 --smkey 1 "$table" >"remote.$table"
	saquery -C vhca0 --smkey 1 "$table" >"local.$table"
done
for table in NR PIR PKTR LR LFTR SWIR PR; do
	assert_equal "$(wc -l <"remote.$table")" "$(wc -l <"local.$table")" "lines of $table"
done
assert_equal "$(grep -c 'NodeRecord dump' remote.NR)" 14 nodes
assert_equal "$(grep -c 'PathRecord dump' remote.PR)" $((14 * 14)) paths

step rdma_cm
start listener on_host 2 cm_probe listen 10.0.0.3
await grep listening listener.log
on_host 1 cm_probe connect 10.0.0.3
await grep established listener.log
on_host 1 cm_probe join 10.0.0.2 239.1.2.3

# Broadcast, all-hosts, all-nodes and solicited-node, for each of three hosts.
await has_memberships 12
for signal in TERM KILL; do
	step "a restart without state, after SIG$signal"
	kill -"$signal" "$manager_pid"
	wait "$manager_pid" 2>/dev/null || :
	rm -r "$manager.0"
	start_manager "$manager" 0
	await has_memberships 12
	await pings 1 10.0.0.3
done
assert_no_rule_broken
