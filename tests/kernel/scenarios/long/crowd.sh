#!/bin/bash
# Forty real hosts on a fabric of mixed devices that loses, delays and repeats MADs.
# shellcheck source=tests/kernel/guest/scenario.sh
. "${IBSM_SOURCE:?}/tests/kernel/guest/scenario.sh"

count=40

have_carriers() {
	(($(ip -o link | grep -c 'ib.*LOWER_UP') == count - 3))
}

# Broadcast, all-hosts, all-nodes and solicited-node, for each host but the manager's.
all_have_joined() {
	has_memberships $((4 * (count - 1)))
}

all_hear_a_multicast() {
	on_host 1 ping -6 -c4 -W2 -I ib1 ff02::1 >heard
	(($(grep -o 'from [0-9a-f:]*' heard | sort -u | wc -l) == count - 2))
}

modprobe ib_umad
start_lab 'fattree2 12' "$(seq -s, -f 'node%05g' 0 $((count - 1)))" --profile mixed
make_hosts 1 38
printf 'link set ib%d up\n' {2..37} 39 | ip -batch -
ibsm-lab fault loss 3%
ibsm-lab fault duplicate 3%
ibsm-lab fault delay 3% 300ms

step bring-up
start_manager "$manager" 0
await are_active {0..39}
await have_carriers
await all_have_joined
await pings 1 10.0.0.39

step 'a restart without state, under the same noise'
kill_manager "$manager_pid"
rm -r "$manager.0"
start_manager "$manager" 0
await all_have_joined
await pings 1 10.0.0.39

step 'a restart with state, in quiet, with the performance manager'
ibsm-lab fault quiet
stop "$manager_pid"
start_manager "$manager" 0 --perfmgr --perfmgr_sweep_time_s 2
await all_have_joined
await pings 1 10.0.0.39
await all_hear_a_multicast
await prints '"performance_requests": *[1-9]' ibsm-lab stats --json
# A Set of a port's state is repeated when its reply is lost.
assert_no_rule_broken port_state
