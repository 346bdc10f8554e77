#!/bin/bash
# A better ibsmd starts beside a master OpenSM, which may hand over while ibsmd is still discovering.
# shellcheck source=tests/kernel/guest/scenario.sh
. "${IBSM_SOURCE:?}/tests/kernel/guest/scenario.sh"

modprobe ib_umad
start_lab 'fattree2 4' node00000,node00003,node00005
for attempt in 1 2 3 4; do
	step "attempt $attempt"
	start_manager opensm 0 -p 5
	opensm=$manager_pid
	await grep 'SUBNET UP' opensm.0.log
	start_manager ibsmd 2 -p 10
	await is_master 2 1
	await grep 'Entering STANDBY' opensm.0.log
	await grep 'SUBNET UP' ibsmd.2.log
	grep 'now ' ibsmd.2.log
	assert_contains ibsmd.2.log 'now master: at the word of the master'
	assert_lacks opensm.0.log 'ERR 3111|ERR 2F0'
	stop "$opensm"
	stop "$manager_pid"
done
assert_no_rule_broken
