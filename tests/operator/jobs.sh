#!/bin/bash
# Jobs as an operator meets them: in dry runs, in the daemon, across a restart and after their end.
# shellcheck source=tests/operator/daemon.sh
. "${IBSM_SOURCE:?}/tests/operator/daemon.sh"
need ibtracert ibnetdiscover

# Every fourth host takes the same spine, and two of these pairs start at each leaf.
pairs=('node00000,node00008' 'node00001,node00012')

# first_link FROM TO: the port by which the source's leaf sends, as infiniband-diags see it.
first_link() {
	local name lids=()
	for name; do
		lids+=("$(ibnetdiscover -p | awk -v name="'$name " '$1 == "CA" && index($0, "( " name) { print $2 }')")
	done
	ibtracert "${lids[@]}" | grep '^\[' | sed -n '2s/ .*//p'
}

pairs_share_a_link() {
	local one other
	one=$(first_link node00000 node00008)
	other=$(first_link node00001 node00012)
	[[ $one && $other ]] || fail "no trace"
	[[ $one == "$other" ]]
}

refusals() {
	assert_status 1 ibsmctl job add 3 node00002,nosuch
	assert_contains stderr nosuch
	assert_status 1 ibsmctl job add 3 node00002,node00008
	assert_contains stderr 'node00008.* is in job 1 already'
	assert_status 1 ibsmctl job add 1 node00002,node00003
	assert_contains stderr 'there is a job 1 already'
	assert_status 1 ibsmctl job add 3 node00002,spine00
	assert_contains stderr 'not a host'
	assert_status 1 ibsmctl job add 3 "$(seq -s, -f node%05g 9000)"
	assert_contains stderr 'longer than 64 KiB'
	assert_status 2 ibsmctl job add 'a;b' node00002
	assert_status 1 ibsmctl job remove 3
	assert_status 1 ibsmctl job show 3
	assert_status 0 ibsmctl job add 1 "${pairs[0]}"
}

story() {
	local port
	start_daemon
	pairs_share_a_link || fail "the general routes leave nothing to gain"
	ibsmctl job add 1 "${pairs[0]}"
	ibsmctl job add 2 "${pairs[1]}"
	! pairs_share_a_link || fail "the jobs share a link"
	refusals

	kill -KILL "$daemon"
	stop "$daemon"
	start_daemon
	ibsmctl job list --json >out.json
	assert_json out.json 'map([.name, .servers, .ring_bandwidth]) == [["1", 2, 1], ["2", 2, 1]]'
	! pairs_share_a_link || fail "the jobs share a link after a restart"

	ibsmctl job add 3 node00028,node00029
	port=$(first_link node00001 node00012 | tr -d '[]')
	ibsm-lab fault unlink leaf00 "$port"
	wait_for_line 20 ibsmd.log 'moved [0-9]+ table entries'
	ibsmctl status --wait 20 >/dev/null || true
	wait_until 10 eval '! pairs_share_a_link'
	ibsmctl job remove 2
	stop "$daemon"
	start_daemon
	ibsmctl job show 2 --json >out.json
	assert_json out.json '.ended >= .started and any(.events[]; .kind == "link_down")'
	ibsmctl job show 2 >out.txt
	assert_contains out.txt 'link_down: .*leaf00'
	ibsmctl job show 3 --json >out.json
	assert_json out.json '.ended == null and all(.events[]; .kind != "link_down")'
	ibsmctl job list --ended >out.txt
	assert_contains out.txt '^2 '
}

dry_runs() {
	printf '\xef\xbb\xbf# two jobs\r\na %s\r\n\r\nb\t%s\r\n' "${pairs[0]}" "${pairs[1]/,/ }" >jobs.txt
	ibsmctl route fabric.topo --jobs jobs.txt --json >out.json
	assert_json out.json '.sound and .ring_bandwidth == 1 and (.jobs | map(.servers)) == [2, 2]'
	ibsmctl compare fabric.topo --engine ftree --jobs jobs.txt --json >out.json
	assert_json out.json 'map([.name, .ring_bandwidth]) == [["ftree", 0.5], ["for jobs", 1]]'
	ibsmctl whatif 'spine0[1-3]' --dump fabric.topo --jobs jobs.txt --json >out.json
	assert_json out.json '[.before.ring_bandwidth, .ring_bandwidth] == [1, 0.5] and
		(.jobs[0].ring_limit.name | IN("leaf00", "spine00"))'
	ibsmctl route fabric.topo --out general >/dev/null
	ibsm-lab traffic fabric.topo --tables general --engine auto --jobs jobs.txt --payload 256K \
		--duration 1ms --json >out.json
	assert_json out.json '[.runs[].jobs[].slowest_share] | (.[:2] | max) < 0.55 and
		(.[2:] | min) > 0.85'
	ibsm-lab traffic fabric.topo --tables general --jobs jobs.txt --pattern alltoall --load 1 \
		--duration 100us --json >out.json
	assert_json out.json '(.bottleneck.demand * 100 | round) == 200 and .host_count == 4'
	assert_status 2 ibsm-lab traffic fabric.topo --jobs jobs.txt --pattern incast
	echo 'c node00002,node00008' >>jobs.txt
	assert_status 2 ibsmctl route fabric.topo --jobs jobs.txt
	assert_contains stderr 'jobs.txt:5: .*node00008.* is in job a already'
}

ibsm-lab generate fattree2 8 >fabric.topo
[[ ${IBSM_STORY_DUMP-} ]] || dry_runs
tell_in_lab fabric.topo
