#!/bin/bash
# A key on a mistyped line or flag reaches no message, log, status, event or bug report.
# shellcheck source=tests/operator/daemon.sh
. "${IBSM_SOURCE:?}/tests/operator/daemon.sh"

key=0x5ec2e7a1b2c3d4e5

assert_no_key_in() {
	! grep -ri 5ec2e7 "$@" || fail "a key was shown"
}

refuses_flags() {
	assert_status 2 ibsmd --once --state-dir other "${@:2}"
	assert_contains stderr "$1"
	assert_no_key_in stdout stderr
}

story() {
	local line
	refuses_flags 'NAME=VALUE, not "m_key:' --set "m_key:$key"
	refuses_flags 'did you mean sa_key' --set "sa_key$key=1"
	refuses_flags 'unexpected argument' --set m_key= "$key"
	refuses_flags 'option --m_key=' "--m_key=$key"
	refuses_flags '--once takes no value' "--once=$key"
	refuses_flags 'unknown option -K' "-K$key"
	refuses_flags '--smkey needs a value' --smkey

	start_daemon
	for line in "m_key:$key" "sm_key$key" "$key" "m_key_lease_period 60 m_key $key" \
		"root_guid_file /no/file sa_key=$key" "log_file a.txt m_key $key"; do
		echo "$line" >ibsmd.conf
		assert_status 1 ibsmctl reload
		assert_contains stderr 'ibsmd\.conf:1: '
		ibsmctl config import ibsmd.conf >imported 2>&1 || true
		assert_contains imported 'ibsmd\.conf:1: |line 1, '
		assert_no_key_in stdout stderr imported
	done
	echo "routing_engine ftree $key" >ibsmd.conf
	assert_status 1 ibsmctl reload
	ibsmctl bugreport report
	assert_contains report/status.json 'unknown engine'
	assert_no_key_in report ibsmd.log
}

ibsm-lab generate fattree2 4 >tree.topo
tell_in_lab tree.topo
