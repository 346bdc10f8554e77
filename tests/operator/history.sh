#!/bin/bash
# The topology of an earlier time, events up to a time, and a storm.
# shellcheck source=tests/operator/daemon.sh
. "${IBSM_SOURCE:?}/tests/operator/daemon.sh"

now() {
	ibsmctl status >/dev/null
	sleep 0.01
	date +%s.%N
}

recalls_topologies() {
	local whole damaged
	ibsmctl dump >whole.topo
	whole=$(now)
	ibsm-lab fault degrade leaf03 6 FDR
	ibsm-lab fault remove node00009
	ibsmctl sweep
	ibsmctl dump >damaged.topo
	damaged=$(now)
	ibsm-lab fault restore node00009
	ibsm-lab unlink leaf05 7
	ibsmctl sweep
	stop "$daemon"
	start_daemon

	assert_status 0 ibsmctl diff whole.topo "@$whole"
	assert_status 0 ibsmctl diff damaged.topo "@$damaged"
	diff <(ibsmctl nodes --dump damaged.topo) <(ibsmctl nodes --dump "@$damaged")
	assert_status 1 ibsmctl diff "@$whole" --json
	assert_json stdout 'map(.kind) == ["cable_missing", "rate_changed"]'
	assert_status 1 ibsmctl doctor --dump "@$damaged"
	assert_status 2 ibsmctl dump --dump @2d
	assert_contains stderr 'reaches back only'
	assert_status 2 ibsmctl dump --dump @teatime

	ibsmctl events --kind link --since "$whole" --until "$damaged" --json >out.json
	assert_json out.json 'any(.peer.name == "node00009 HCA-1") and all(.at.name != "leaf05")'
	assert_status 2 ibsmctl events --since 1m --until 1h
}

# Asks the lab, since the daemon may not have noticed yet that a switch is away.
all_leaves_are_back() {
	local host
	for host in node000{04..28..4}; do
		ibsm-lab probe node00000 "$host" >/dev/null || return
	done
	[[ $(ibsm-lab stats --json | jq .inactive_ports) == 0 ]]
}

outlasts_a_storm() {
	local switch
	for _ in 1 2 3; do
		for switch in leaf0{1..7}; do
			ibsm-lab fault reboot "$switch" 10ms
		done
		wait_until 60 all_leaves_are_back
		ibsmctl sweep
	done
	stop "$daemon"
	start_daemon
	ibsmctl events --json >out.json
	assert_json out.json 'length == 100 and .[-1].id > 150 and any(.kind == "link_changed")'
	assert_json out.json 'any(.kind == "event_storm" and (.of | test("^link")) and .count > 20)'
	(($(ibsmctl events | wc -l) < $(ibsmctl events --all | wc -l))) || fail "nothing was summed up"
}

keeps_a_later_file() {
	stop "$daemon"
	echo '{"version": 99}' >state/history.json
	start_daemon
	ibsmctl status >out
	assert_contains out 'history.json has version 99'
	stop "$daemon"
	assert_contains state/history.json 99
}

story() {
	echo 'journal_size 100' >ibsmd.conf
	start_daemon
	recalls_topologies
	outlasts_a_storm
	keeps_a_later_file
}

ibsm-lab generate fattree2 8 >tree.topo
tell_in_lab tree.topo
