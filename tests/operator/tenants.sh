#!/bin/bash
# Tenants from a file: what reload reports, what a standby reads, and who may see the layout.
# shellcheck source=tests/operator/daemon.sh
. "${IBSM_SOURCE:?}/tests/operator/daemon.sh"

closed='Default=0x7fff: ALL=limited, SELF=full;'
blue='blue=0x20: 0x0002c90300000051=full, 0x0002c90300000061=full;'

as_stranger() {
	env -u LD_PRELOAD setpriv --reuid 54321 --regid 54321 --clear-groups ./ibsmctl "$@"
}

hides_the_layout() {
	chmod 755 .
	cp "$(command -v ibsmctl)" .
	for command in partitions groups 'path node00004 node00005'; do
		# shellcheck disable=SC2086 # its words
		assert_status 2 as_stranger $command
		assert_contains stderr 'needs root'
	done
	for command in status events doctor; do
		ibsmctl --socket standby.sock "$command" >shown || :
		assert_contains shown 'blue=0x20'
		as_stranger --socket standby.sock "$command" >hidden || :
		assert_contains hidden 'shown only to root'
		assert_lacks hidden blue
	done
}

spares_the_ports_a_standbys_key() {
	ibsmctl --socket standby.sock doctor >/dev/null || :
	assert_status 0 ibsmctl doctor --json
	assert_json stdout 'map(select(.kind | test("port_errors"))) == []'
	ibsmctl events --kind bad_key --json >events.json
	assert_json events.json '. == []'
}

reports_a_revocation_that_did_not_happen() {
	local node
	for node in node00004 node00005 leaf02; do ibsm-lab fault mute $node; done
	assert_status 0 ibsmctl reload
	echo "$closed" >partitions.conf
	assert_status 0 ibsmctl reload --unattended
	assert_status 1 ibsmctl reload --timeout 2
	assert_contains stderr 'not hold the result'
	assert_contains stderr 'leaf02|spine'
	assert_status 0 ibsm-lab probe --pkey 0x8020 node00004 node00005
	for node in node00004 node00005 leaf02; do ibsm-lab fault unmute $node; done
	wait_until 60 ibsmctl reload
	assert_status 1 ibsm-lab probe --pkey 0x8020 node00004 node00005
}

story() {
	echo "$closed $blue" >partitions.conf
	echo "$closed red=0x10: ;" >standby.conf
	printf 'sm_priority 5\npartition_config_file %s\n' "$PWD/partitions.conf" >ibsmd.conf
	start_daemon
	install -D -m 600 state/secret standby/secret
	start standby ibsm-lab exec --at node00001 -- \
		ibsmd --config /dev/null -P standby.conf --state-dir standby --socket standby.sock
	standby=$!
	wait_for_line 60 standby.log 'partition file here differs'
	spares_the_ports_a_standbys_key
	if ((EUID == 0)) && setpriv --reuid 54321 true; then
		hides_the_layout
	fi
	stop $standby
	reports_a_revocation_that_did_not_happen
}

ibsm-lab generate fattree2 4 >tree.topo
tell_in_lab tree.topo
