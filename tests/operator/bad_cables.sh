#!/bin/bash
# Cables whose errors keep rising lose their routes, within limits. IPoIB that fails is a problem.
# shellcheck source=tests/operator/daemon.sh
. "${IBSM_SOURCE:?}/tests/operator/daemon.sh"
need ibroute perfquery

lid_of() {
	ibsmctl nodes "$1" --json | jq '.[0].lids[0]'
}

# entries SWITCH PORT: how many of the switch's own table name that port.
entries() {
	ibroute -n "$(lid_of "$1")" | awk -v port="$2" '/^0x/ && $2 + 0 == port { n++ } END { print n + 0 }'
}

is_unused() {
	(($(entries "$@") == 0))
}

read_counters() {
	ibsmctl top --interval 0.1 >/dev/null
}

# rise SWITCH PORT
rise() {
	for _ in 1 2 3; do
		ibsm-lab fault errors "$1" "$2" SymbolErrorCounter 20
		read_counters
	done
}

avoids_within_limits() {
	read_counters
	ibsm-lab fault errors leaf02 5 SymbolErrorCounter 40000
	read_counters
	await_problems port_errors
	assert_status 1 is_unused leaf02 5
	perfquery "$(lid_of leaf02)" 5 >out
	assert_contains out '^SymbolErrorCounter:\.*40000$'
	ibsmctl acknowledge port_errors

	rise leaf01 5
	wait_until 20 is_unused leaf01 5
	ibsm-lab probe node00004 node00020
	await_problems link_avoided port_errors

	# A leaf keeps three of its four uplinks, whatever they count.
	rise leaf01 6
	await_problems link_avoided port_errors port_errors
	assert_status 1 is_unused leaf01 6

	for port in 6 5; do
		ibsmctl drain leaf01 $port
		ibsmctl undrain leaf01 $port
	done
	read_counters
	await_problems
}

# The leaves' ports had errors while the old spine was unplugged, and now lead to the new one.
undrain_forgets_errors_beside_a_replaced_switch() {
	local leaf
	ibsmctl drain spine03
	ibsm-lab fault remove spine03
	for leaf in {0..7}; do
		ibsm-lab fault connect spare $((leaf + 1)) "leaf0$leaf" 8
	done
	ibsm-lab fault errors leaf04 8 PortXmitDiscards 500
	ibsmctl sweep
	read_counters
	await_problems port_errors port_errors # the discards, and the link that went down
	ibsmctl undrain spine03
	read_counters
	await_problems
}

ipoib_advice_fits() {
	ibsm-lab fault degrade leaf06 1 1xSDR
	await_problems ipoib_failing narrow_link
	assert_status 1 ibsmctl doctor --json
	assert_json stdout '.[0] | .at.name == "node00024 HCA-1" and (.advice | test("rate="))'
	ibsm-lab fault degrade leaf06 1 full
	await_problems

	echo 'Default=0x7fff : ALL=full;' >partitions.conf
	echo "partition_config_file $PWD/partitions.conf" >ibsmd.conf
	stop "$daemon"
	rm -r state
	start_daemon
	wait_for_line 20 ibsmd.log 'has no IPoIB in partition 0x7fff'
	assert_status 1 ibsmctl doctor --json
	assert_json stdout '.[0].advice | test("flag \"ipoib\"")'
}

story() {
	echo 'perfmgr_sweep_time_s 1' >ibsmd.conf
	start_daemon
	avoids_within_limits
	undrain_forgets_errors_beside_a_replaced_switch
	ipoib_advice_fits
}

ibsm-lab generate fattree2 8 >tree.topo
echo 'Switch 8 "spare"' >>tree.topo
tell_in_lab tree.topo --hosts ipv4
