#!/bin/bash
# Two daemons with one secret: what the standby has, a planned handover, and a takeover.
# shellcheck source=tests/operator/daemon.sh
. "${IBSM_SOURCE:?}/tests/operator/daemon.sh"

second() {
	ibsmctl --socket "$scratch/second.sock" "$@"
}

# status_is COMMAND FILTER
status_is() {
	[[ $("$1" status --json 2>/dev/null | jq "$2") == true ]]
}

is_in_step() {
	status_is "$1" '.replication.peers | map(.state) == ["in_step"]'
}

reach() {
	ibsm-lab probe --pkey "$1" node00004 node00005 >/dev/null
}

has_masters_event() {
	[[ $(second events --kind store_changed --json) == *'add to blue'* ]]
}

copies_everything() {
	ibsmctl partition create blue 0x20 --ipoib
	ibsmctl partition add blue 'node[00004-00005]'
	ibsmctl api-token create k8s >token
	ibsmctl drain spine01
	ibsmctl acknowledge single_switch --always
	echo 'red=0x21: ALL=full;' >>partitions.conf
	ibsmctl reload
	# Each of those has returned, so the standby has it.
	assert_status 0 second api-token list
	assert_contains stdout k8s
	assert_status 0 second drain
	assert_contains stdout spine01
	assert_status 0 second acknowledge
	assert_contains stdout single_switch
	assert_status 0 second partitions
	assert_contains stdout blue
	assert_contains stdout red
	assert_status 0 second status --json
	assert_json stdout '.replication.sequence == 6 and any(.problems[]; .kind == "partitions_differ")'
	assert_status 0 ibsmctl status
	assert_contains stdout 'Standby +"node00002.*in step, at change 6'
	wait_until 20 has_masters_event
}

standby_refuses() {
	local words
	for words in 'api-token create x' 'undrain spine01' 'partition delete blue' handover; do
		# shellcheck disable=SC2086 # its words
		assert_status 1 second $words
		assert_contains stderr 'only the master.*node00000'
	done
}

# slurm_says prolog|epilog JOB [NODES]
slurm_says() {
	IBSM_HOOK_SECONDS=30 SLURM_SCRIPT_CONTEXT=$1_slurmctld SLURM_JOB_ID=$2 \
		SLURM_JOB_NODELIST=${3-} "$IBSM_SOURCE/scripts/slurm-hook"
}

# The hook's host has handed over, so its socket is a standby's.
passes_jobs_on() {
	slurm_says prolog 17 'node[00004-00007]'
	assert_status 0 second job show 17 --json
	assert_json stdout '.servers == 4 and .ring_bandwidth > 0'
	assert_status 0 ibsmctl job list --json
	assert_json stdout 'map(.name) == ["17"]'
	assert_status 1 ibsmctl job add 18 node00004
	assert_contains stderr 'job 17'
	assert_contains second/store.log '"by":"uid [0-9]+ at 0x[0-9a-f]{16}","summary":"job_add"'
	slurm_says epilog 17
	assert_status 0 second job list --json
	assert_json stdout 'length == 0'
}

keeps_the_last_masters_file() {
	assert_status 0 second reload
	assert_contains stderr 'reload --own-partitions'
	reach 0x8021
	assert_status 0 second reload --own-partitions
	! reach 0x8021 || fail "the last master's file is still in force"
	cp partitions.conf stale.conf
	second reload
}

hands_over() {
	assert_status 1 ibsmctl handover node00005
	assert_status 2 ibsmctl handover nobody
	assert_status 0 ibsmctl handover node00002
	assert_contains stdout '"node00002.* is master now'
	status_is second '.state == "master" and .drains == 1'
	reach 0x8020
	reach 0x8021
	second partition create green 0x22
	second partition add green 'node[00004-00005]'
}

story() {
	echo 'Default=0x7fff: ALL=limited, SELF=full;' | tee partitions.conf >stale.conf
	printf 'sm_priority 5\npartition_config_file %s\n' "$PWD/partitions.conf" >ibsmd.conf
	start_daemon
	assert_status 1 ibsmctl handover
	assert_contains stderr 'no standby'
	install -D -m 600 state/secret second/secret
	start second ibsm-lab exec --at node00002 -- ibsmd --config /dev/null -P stale.conf \
		--state-dir second --socket "$scratch/second.sock"
	local second_pid=$!
	wait_until 30 is_in_step ibsmctl
	copies_everything
	standby_refuses
	hands_over
	passes_jobs_on
	keeps_the_last_masters_file

	kill -KILL "$second_pid"
	wait_until 30 status_is ibsmctl '.state == "master" and .subnet_up'
	reach 0x8022
	reach 0x8021
}

ibsm-lab generate fattree2 4 >tree.topo
tell_in_lab tree.topo
