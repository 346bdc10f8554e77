#!/bin/bash
# Draining several switches with a reason, and ports that stay disabled.
# shellcheck source=tests/operator/daemon.sh
. "${IBSM_SOURCE:?}/tests/operator/daemon.sh"
need ibnetdiscover ibroute smpquery

# has_physical_state NODE PORT STATE, as the device itself says.
has_physical_state() {
	local lid
	lid=$(ibsmctl nodes "$1" --json | jq '.[0].lids[0]')
	smpquery -t 100 portinfo "$lid" "$2" 2>/dev/null | grep "^PhysLinkState:\.*$3" >/dev/null
}

guid_of() {
	ibsmctl nodes "$1" --dump "$IBSM_STORY_DUMP" --json | jq -r '.[0].guid'
}

drains_several() {
	assert_status 1 ibsmctl drain 'spine*'
	assert_contains stderr 'cut off; nothing was changed'
	assert_status 2 ibsmctl drain spine01 node00003
	assert_status 2 ibsmctl drain spine01 --reason "$(printf %0201d 0)"
	assert_equal "$(ibsmctl drain)" "Nothing is drained."

	assert_status 0 ibsmctl drain 'spine[01-02]' --reason $'new "firmware"\e' --json
	assert_json stdout 'map([.at.name, .state]) == [["spine01", "safe"], ["spine02", "safe"]]'
	assert_equal "$(transit_entries "$(guid_of spine01)")" 0
	assert_equal "$(transit_entries "$(guid_of spine02)")" 0

	ibsm-lab fault remove spine01
	stop "$daemon"
	start_daemon
	assert_status 0 ibsmctl drain
	assert_contains stdout '^"spine01" .* is drained, and is not in the fabric now'
	assert_contains stdout 'Since .*: new "firmware"\?$'
	assert_status 0 ibsmctl undrain spine01 spine02
	assert_equal "$(ibsmctl drain)" "Nothing is drained."
	ibsm-lab fault restore spine01
	ibsmctl sweep
}

disables_lastingly() {
	assert_status 0 ibsmctl disable leaf01 5 --reason 'bad cable'
	has_physical_state leaf01 5 Disabled
	assert_status 0 ibsmctl disable node00008
	assert_contains stdout '^"leaf02" .* port 1, which leads to "node00008 .* is disabled'
	assert_status 1 ibsm-lab probe node00000 node00008

	stop "$daemon"
	ibsm-lab fault reboot leaf01 10ms
	start_daemon
	wait_until 20 has_physical_state leaf01 5 Disabled
	wait_until 20 ibsm-lab probe node00000 node00004

	assert_status 0 ibsmctl enable node00008
	assert_status 0 ibsmctl enable spine00 2
	wait_until 20 has_physical_state leaf01 5 LinkUp
	wait_until 20 ibsm-lab probe node00000 node00008
	assert_equal "$(ibsmctl disable)" "No port is disabled."
	assert_equal "$(ibsmctl events node00008 --warnings)" ""
}

keeps_its_way_back() {
	local port
	assert_status 1 ibsmctl disable node00000
	assert_contains stderr 'could not reach every switch'
	for port in 5 6 7; do
		ibsmctl disable leaf03 $port
	done
	assert_status 1 ibsmctl disable leaf03 8
	has_physical_state leaf03 8 LinkUp
	assert_status 2 ibsmctl disable leaf03
}

story() {
	# As the first release stored it.
	mkdir state
	echo "{\"version\": 1, \"drains\": [{\"guid\": \"$(guid_of spine03)\", \"port\": 0}]}" \
		>state/drains.json
	start_daemon
	assert_equal "$(transit_entries "$(guid_of spine03)")" 0
	ibsmctl undrain spine03
	drains_several
	disables_lastingly
	keeps_its_way_back
}

ibsm-lab generate fattree2 8 >tree.topo
tell_in_lab tree.topo
