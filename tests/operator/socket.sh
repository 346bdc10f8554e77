#!/bin/bash
# The control socket: its file, who may make changes, bad clients, and what status says.
# shellcheck source=tests/operator/daemon.sh
. "${IBSM_SOURCE:?}/tests/operator/daemon.sh"
need python3

# as_user GROUPS COMMAND...: the build folder may be closed to that user, so it runs a copy.
as_user() {
	env -u LD_PRELOAD setpriv --reuid 54321 --regid 54321 --groups "$1" ./ibsmctl "${@:2}"
}

checks_credentials() {
	chmod 755 .
	cp "$(command -v ibsmctl)" .
	echo 'control_group 4242' >ibsmd.conf
	ibsmctl reload
	assert_status 0 as_user 4241 status
	for command in reload sweep rebalance 'drain spine00' 'undrain spine00'; do
		# shellcheck disable=SC2086 # its words
		assert_status 2 as_user 4241 $command
		assert_contains stderr 'needs root'
	done
	wait_until 20 as_user 4241 top >/dev/null
	assert_status 0 as_user 4241,4242 sweep
	: >ibsmd.conf
	ibsmctl reload
	assert_status 2 as_user 4241,4242 sweep
}

story() {
	start_daemon
	assert_status 0 ibsmctl status --json
	assert_json stdout '[.state, .subnet_up, .switches, .hosts] == ["master", true, 54, 648]'
	python3 "$IBSM_SOURCE/tests/operator/clients.py"
	if ((EUID == 0)) && setpriv --reuid 54321 true; then
		checks_credentials
	fi

	echo 'control_group no-such-group' >ibsmd.conf
	assert_status 0 ibsmctl reload
	assert_contains stderr 'has no group'
	assert_status 0 ibsmctl status --json
	assert_json stdout '.problems | map(.kind) == ["service_failed"]'

	echo 'lmc banana' >ibsmd.conf
	assert_status 1 ibsmctl reload
	assert_contains stderr 'ibsmd.conf:1'
	ibsmctl status >out || :
	assert_contains out 'ibsmd.conf:1'
	echo 'routing_engine ftre' >ibsmd.conf
	assert_status 1 ibsmctl reload
	assert_contains stderr 'ibsmd.conf:1: .*ftree'
	: >ibsmd.conf
	assert_status 0 ibsmctl reload
	assert_status 0 ibsmctl status --json
	assert_json stdout '.problems == []'

	# A live socket is left alone.
	assert_status 2 ibsm-lab exec --at node00100 -- ibsmd --config ibsmd.conf --state-dir other
	assert_contains stderr 'another daemon is listening'

	# A dead daemon's socket is replaced.
	kill -KILL "$daemon"
	wait "$daemon" 2>/dev/null || :
	assert_status 2 ibsmctl status
	start_daemon
}

ibsm-lab generate fattree2 36 >tree.topo
tell_in_lab tree.topo
