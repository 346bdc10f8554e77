#!/bin/bash
# Drains under each engine, across a restart, and where there is no other way.
# shellcheck source=tests/operator/daemon.sh
. "${IBSM_SOURCE:?}/tests/operator/daemon.sh"
need ibnetdiscover ibroute

drains_are_saved() {
	assert_status 0 ibsmctl drain
	[[ ! -s stderr ]]
}

story() {
	local spine spine_name engine
	spine=$(ibsmctl nodes spine01 --dump "$IBSM_STORY_DUMP" --json | jq -r '.[0].guid')
	start_daemon
	for engine in ftree updn dnup minhop nue; do
		echo "routing_engine $engine" >ibsmd.conf
		ibsmctl reload
		ibsmctl rebalance
		(($(transit_entries "$spine") > 0)) || fail "$engine: the spine carries nothing"
		assert_status 0 ibsmctl drain spine01
		assert_equal "$(transit_entries "$spine")" 0 "$engine: routes through the spine"
		ibsmctl rebalance
		assert_equal "$(transit_entries "$spine")" 0 "$engine: routes after a rebalance"
		ibsmctl undrain spine01
	done

	: >ibsmd.conf
	ibsmctl drain spine01
	ibsmctl events --json >before.json
	stop "$daemon"
	start_daemon
	assert_equal "$(transit_entries "$spine")" 0 "routes after a restart"
	ibsmctl drain --json >out.json
	assert_json out.json 'map([.at.name, .state]) == [["spine01", "safe"]]'
	ibsmctl report --json >out.json
	assert_json out.json '[.cables[] | select(.loads) | [.avoided, .loads == [0, 0]]] |
		unique == [[null, false], [true, true]]'
	ibsmctl events --json >after.json
	jq -es '.[1][:(.[0] | length)] == .[0]' before.json after.json >/dev/null ||
		fail "the journal did not survive"

	# The entries for a host that is off lead to no one.
	ibsmctl undrain spine01
	ibsm-lab fault remove node00009
	ibsmctl sweep
	for spine_name in spine00 spine02; do
		assert_status 0 ibsmctl drain "$spine_name"
		ibsmctl undrain "$spine_name"
	done
	ibsm-lab fault restore node00009
	ibsmctl drain spine01

	# What has been unplugged is undrained by its GUID.
	ibsm-lab fault remove spine01
	ibsmctl sweep
	ibsmctl undrain "$spine"
	assert_equal "$(ibsmctl drain)" "Nothing is drained."

	# No file can be written in place of a folder, even by root.
	mkdir state/drains.json.new
	assert_status 0 ibsmctl drain leaf01 4
	assert_contains stderr 'cannot write state/drains.json.*will not survive a restart'
	assert_status 0 ibsmctl undrain leaf01 4
	assert_contains stderr 'will not survive a restart'
	rmdir state/drains.json.new
	assert_status 0 ibsmctl drain leaf01 4
	wait_until 20 drains_are_saved
	ibsmctl undrain leaf01 4

	# A leaf has its hosts, and the last uplink its leaf.
	assert_status 1 ibsmctl drain leaf02
	assert_contains stdout 'NOT safe to unplug: 3 hosts'
	ibsmctl undrain leaf02
	assert_status 0 ibsmctl drain leaf01 4
	assert_status 1 ibsmctl drain leaf01 6
	assert_contains stderr '3 hosts are cut off; nothing was changed'
	ibsmctl drain --json >out.json
	assert_json out.json 'map(.state) == ["safe"]'
	assert_status 1 ibsmctl drain leaf01 6 --force
	ibsmctl drain --json >out.json
	assert_json out.json 'map([.state, .hosts]) == [["in_use", 3], ["in_use", 3]]'
	assert_status 0 ibsmctl path node00000 node00003
	assert_status 2 ibsmctl drain node00003
}

ibsm-lab generate fattree2 6 >tree.topo
tell_in_lab tree.topo
