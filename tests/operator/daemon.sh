# shellcheck shell=bash
# For the scenarios that run ibsmd in a lab. Each defines `story` and ends with `tell_in_lab`.
# shellcheck source=tests/support/scenario.sh
. "${IBSM_SOURCE:?}/tests/support/scenario.sh"
need jq
export IBSM_SOCKET=$scratch/ibsmd.sock

# A sanitizer reports leaks only when a program ends.
stop_all() {
	local pid log
	for pid in "${started_pids[@]}"; do
		stop "$pid"
	done
	for log in *.log; do
		assert_lacks "$log" 'Sanitizer|runtime error'
	done
}

# tell_in_lab DUMP [OPTION...]: starts this script again inside a lab, where it runs `story`.
tell_in_lab() {
	if [[ ${IBSM_STORY_DUMP-} ]]; then
		story
		stop_all
		exit
	fi
	IBSM_STORY_DUMP=$(realpath "$1") ibsm-lab run --no-timing --strict "${@:2}" "$1" -- \
		bash "$IBSM_SOURCE/tests/operator/${0##*/}"
}

free_port() {
	python3 -c 'import socket; print(socket.create_server(("127.0.0.1", 0)).getsockname()[1])'
}

is_up_or_gone() {
	grep -qs 'SUBNET UP' ibsmd.log || has_ended "$daemon"
}

# Starts it with ibsmd.conf. Leaves its id in $daemon.
start_daemon() {
	[[ -e ibsmd.conf ]] || echo '# defaults' >ibsmd.conf
	start ibsmd ibsmd --config ibsmd.conf --state-dir state
	daemon=$!
	wait_until 200 is_up_or_gone
	! has_ended "$daemon" || fail "the daemon has ended"
	ibsmctl status --wait 60 >/dev/null
}

# transit_entries SWITCH_GUID: how many entries in its neighbours' tables send it traffic for others.
# Only infiniband-diags are asked. The cables are listed once, so they must stay as they are.
transit_entries() {
	local own lid facing
	[[ -s cables ]] || ibnetdiscover -p >cables
	# Its own LID, and that of its aggregation node.
	own=$(awk -v guid="$1" '$4 == guid && $7 == "-" {
		printf "0x%04x ", $2; if (/Aggregation/) printf "0x%04x ", $9 }' cables)
	awk -v guid="$1" '$4 == guid && $8 == "SW" { print $9, $10 }' cables |
		while read -r lid facing; do
			echo "port $facing"
			ibroute -n "$lid"
		done |
		awk -v own="$own" '$1 == "port" { port = $2 } /^0x/ { entries++ }
			/^0x/ && $2 + 0 == port && !index(own, $1) { count++ }
			END { print entries ? count + 0 : "no tables" }'
}

# has_problems KIND...: exactly these, in any order.
has_problems() {
	[[ $(ibsmctl status --json | jq -r '[.problems[].kind] | sort | join(" ")') == \
		"$(printf '%s\n' "$@" | sort | xargs)" ]]
}

# await_problems KIND...
await_problems() {
	(wait_until 20 has_problems "$@") || fail "expected only '$*': $(ibsmctl status)"
}
