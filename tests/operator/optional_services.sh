#!/bin/bash
# No optional service, and no file that hangs, holds up the subnet. Each failure is a problem in
# the status until its cause is gone.
# shellcheck source=tests/operator/daemon.sh
. "${IBSM_SOURCE:?}/tests/operator/daemon.sh"
need python3 curl sminfo

# has_problems PATTERN...: one for each, in this order, and no others.
has_problems() {
	local pattern=$*
	[[ $(ibsmctl status --json | jq -r '[.problems[].text] | join(" ")') =~ ^${pattern// /.*}.*$ &&
		$(ibsmctl status --json | jq .problem_count) == "$#" ]]
}

has_priority() {
	sminfo | grep -q "priority $1 "
}

are_retried() {
	start holder python3 -uc 'import socket, time
listener = socket.create_server(("127.0.0.1", 0))
print(listener.getsockname()[1])
time.sleep(600)'
	local holder=$! port
	wait_for_line 30 holder.log '^[0-9]+$'
	port=$(<holder.log)
	printf '%s\n' "metrics_address $port" 'control_group no-such-group' 'log_file logs/own' >ibsmd.conf
	: >run
	IBSM_SOCKET=$scratch/run/ibsm/socket
	start ibsmd ibsmd --config ibsmd.conf --state-dir state
	daemon=$!
	wait_for_line 60 ibsmd.log 'SUBNET UP'
	wait_for_line 30 ibsmd.log 'cannot listen on .*run/ibsm/socket'
	assert_json <(ibsm-lab stats --json) '.inactive_ports == 0'

	rm run
	wait_until 30 test -S "$IBSM_SOCKET"
	wait_until 30 has_problems control_group: metrics_address: log_file:
	stop "$holder"
	mkdir logs
	wait_until 30 has_problems control_group:
	curl -fs --noproxy '*' "http://127.0.0.1:$port/metrics" >scraped
	assert_contains scraped '^ibsm_subnet_up 1'
}

logs_on() {
	echo 'log_file logs/own' >ibsmd.conf
	assert_status 0 ibsmctl reload
	wait_for_line 30 logs/own reloaded
	mv logs/own logs/rotated
	kill -USR1 "$daemon"
	wait_until 30 test -e logs/own

	echo 'log_file /dev/full' >ibsmd.conf
	ibsmctl reload && ibsmctl rebalance
	wait_until 30 has_problems 'log_file:.*No.space'
	assert_contains ibsmd.log rebalancing

	mkfifo hung.log.fifo
	echo 'log_file hung.log.fifo' >ibsmd.conf
	assert_status 0 ibsmctl reload
	wait_until 30 has_problems 'log_file:.*does.not.answer'
	assert_status 0 ibsmctl sweep
}

# Opening a FIFO blocks, as opening a file on a hung mount does.
outlives_hung_files() {
	mkfifo hung
	printf '%s\n' 'sm_priority 3' 'partition_config_file hung' >ibsmd.conf
	start refused ibsmctl reload
	local client=$!
	assert_status 0 ibsmctl sweep
	assert_status 1 wait "$client"
	assert_contains refused.log 'file system that hangs'
	has_priority 0

	kill -HUP "$daemon"
	assert_status 0 ibsmctl sweep
	echo 'sm_priority 5' >ibsmd.conf
	assert_status 0 ibsmctl reload
	has_priority 5
	assert_json <(ibsmctl status --json) '.problems == []'

	echo 'partition_config_file hung' >ibsmd.conf
	kill -HUP "$daemon"
	assert_status 0 ibsmctl sweep
	stop "$daemon"
	assert_equal "$stop_status" 0 'the exit status after SIGTERM'
}

# The store writes NAME.new first, so a folder of that name makes the save fail.
saves_its_secret_late() {
	local first
	echo '# defaults' >ibsmd.conf
	rm state/secret
	mkdir state/secret.new
	start ibsmd ibsmd --config ibsmd.conf --state-dir state
	daemon=$!
	wait_until 30 has_problems 'cannot.write.*secret'
	rmdir state/secret.new
	wait_until 30 has_problems
	first=$(<state/secret)
	stop "$daemon"
	start_daemon
	assert_equal "$(<state/secret)" "$first" 'the secret after a restart'
}

story() {
	are_retried
	logs_on
	outlives_hung_files
	saves_its_secret_late
}

ibsm-lab generate fattree2 4 >tree.topo
tell_in_lab tree.topo
