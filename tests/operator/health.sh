#!/bin/bash
# Status, events, doctor and the report agree; acknowledgements; planned work; bad cables.
# shellcheck source=tests/operator/daemon.sh
. "${IBSM_SOURCE:?}/tests/operator/daemon.sh"

kinds='map(select(.severity != "note").kind) | sort'

all_agree() {
	ibsm-lab fault degrade p01-leaf01 3 FDR
	ibsm-lab fault remove node00012
	await_problems host_missing slow_link
	assert_status 1 ibsmctl doctor --json
	assert_json stdout "$kinds == [\"host_missing\", \"slow_link\"]"
	ibsmctl report --json >report.json
	assert_json report.json ".findings | $kinds == [\"host_missing\", \"slow_link\"]"
	assert_status 0 ibsmctl events node00012 --warnings
	assert_contains stdout 'host_missing +"node00012 .* is gone from "p03-leaf00"'
}

keeps_to_some_hosts() {
	assert_status 0 ibsmctl doctor 'node0000[0-3]'
	assert_status 1 ibsmctl doctor 'node000[12-15]' --json
	assert_json stdout "$kinds == [\"host_missing\"]"
	assert_status 1 ibsmctl doctor 'node000[00-11]' --json
	assert_json stdout "$kinds == [\"slow_link\"]"
	assert_equal "$(ibsmctl events 'node000[00-11]' --kind slow_link)" ""
	ibsmctl events 'node000[00-11]' --routes --kind slow_link --json >out.json
	assert_json out.json 'length == 1'

	# The ports that top shows for two hosts are those that path gives, both ways.
	{ ibsmctl path node00000 node00009 --json && ibsmctl path node00009 node00000 --json; } |
		jq -sc '[.[].hops[] | .from, .to | [.name, .port]] | unique' >expected
	ibsmctl top node00000 node00009 --routes --interval 0.1 --ports 99 --json |
		jq -c 'map(.at | [.name, .port]) | sort' >found
	diff expected found
}

a_standby_only_takes_note() {
	start standby ibsm-lab exec --at node00001 -- ibsmd --state-dir state2 --socket standby.sock
	local standby=$!
	ibsmctl --socket standby.sock status --wait 60 >/dev/null
	assert_status 0 ibsmctl --socket standby.sock doctor
	assert_contains stdout '^note: slow_link'
	stop "$standby"
	ibsmctl sweep
}

acknowledges() {
	assert_status 2 ibsmctl acknowledge slow_lnik
	assert_status 1 ibsmctl acknowledge slow_link p00-leaf00
	ibsmctl acknowledge slow_link p01-leaf01 3 --reason 'cable on order'
	ibsmctl acknowledge host_missing node00012
	stop "$daemon"
	start_daemon
	assert_status 0 ibsmctl doctor --all
	assert_contains stdout 'runs at 4xFDR.*acknowledged: cable on order'
	assert_contains stdout '"node00012 .* is gone'
	has_problems

	ibsm-lab fault degrade p01-leaf01 3 QDR
	await_problems slow_link
	ibsm-lab fault degrade p01-leaf01 3 full
	ibsm-lab fault restore node00012
	await_problems
	wait_until 20 has_no_acknowledgement
	ibsmctl events --kind resolved >out
	assert_contains out 'no longer a problem: "p01-leaf01"'

	ibsmctl acknowledge host_missing --always
	ibsm-lab fault remove node00012
	ibsmctl sweep
	has_problems
	ibsmctl unacknowledge host_missing
	has_problems host_missing
	ibsm-lab fault restore node00012
	await_problems
}

has_no_acknowledgement() {
	[[ $(ibsmctl acknowledge --json | jq length) == 0 ]]
}

has_switches() {
	[[ $(ibsmctl status --json | jq .switches) == "$1" ]]
}

# With one of a pod's two spines gone, the other is a single point of failure.
excuses_only_what_is_planned() {
	local spine began
	spine=$(ibsmctl ports p02-leaf00 --json | jq -r '.[] | select(.port == 3).peer.name')
	began=$(date +%s.%N)
	ibsmctl drain "$spine"
	assert_status 1 ibsmctl drain p03-leaf01
	ibsm-lab fault remove "$spine"
	ibsm-lab fault remove p03-leaf01
	wait_until 20 has_switches 18
	assert_status 0 ibsmctl doctor
	assert_contains stdout 'would cut off .*\(planned\)'
	assert_equal "$(ibsmctl events --warnings --since "$began")" ""
	ibsmctl events "$spine" --kind switch_lost >out
	assert_contains out 'is gone'

	ibsm-lab fault remove node00005
	await_problems host_missing
	ibsmctl undrain p03-leaf01
	await_problems host_missing switch_missing
}

story() {
	echo 'link_hold_down 0' >ibsmd.conf
	start_daemon
	has_problems
	all_agree
	keeps_to_some_hosts
	a_standby_only_takes_note
	acknowledges
	excuses_only_what_is_planned
}

ibsm-lab generate fattree3 4 >tree.topo
tell_in_lab tree.topo
