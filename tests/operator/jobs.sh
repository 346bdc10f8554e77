#!/bin/bash
# Jobs as an operator meets them: in dry runs, in the daemon, across a restart and after their end.
# shellcheck source=tests/operator/daemon.sh
. "${IBSM_SOURCE:?}/tests/operator/daemon.sh"
need curl python3 ibtracert ibnetdiscover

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

has_servers() {
	[[ $(ibsmctl job show "$1" --json | jq -r '[.servers, .ended != null] | join(" ")') == "$2" ]]
}

patterns_and_partitions() {
	assert_status 2 ibsmctl job add 5 node00004,node00016 --pattern star
	assert_contains stderr '"star" is no pattern'
	assert_status 2 ibsmctl job add 5 node00004,node00016 --pattern 0:2
	assert_status 2 ibsmctl job add 5
	ibsmctl job add 5 node00004,node00005,node00016,node00020 --pattern 0:2,1:3
	assert_status 1 ibsmctl job add 5 node00004,node00005,node00016,node00020 --pattern tree
	[[ $(first_link node00004 node00016) != "$(first_link node00005 node00020)" ]] ||
		fail "the listed flows share a link"

	ibsmctl partition create blue 0x10
	ibsmctl partition add blue node00021,node00022
	assert_status 1 ibsmctl job add blue --partition green
	assert_status 2 ibsmctl job add blue --partition blue --pattern 0:1
	ibsmctl job add blue --partition blue
	has_servers blue '2 false' || fail "the job lacks the partition's members"
	ibsmctl partition add blue node00023,node00020
	wait_until 10 has_servers blue '3 false'

	stop "$daemon"
	start_daemon
	ibsmctl report --json >out.json
	assert_json out.json '.jobs | map(select(.name == "5"))[0] |
		[.pattern, .ring_bandwidth, .all_to_all_bandwidth] == ["0:2,1:3", 1, null]'
	ibsmctl job remove 5
	wait_until 10 has_servers blue '4 false'
	ibsmctl partition delete blue
	wait_until 10 has_servers blue '4 true'
}

# call STATUS METHOD PATH [BODY]: leaves the reply in the file of that name.
call() {
	assert_equal "$(curl -s --noproxy '*' --max-time 30 -o reply -w '%{http_code}' \
		--user "slurm:$token" -X "$2" ${4+--data-binary "$4"} \
		"http://127.0.0.1:$api_port/ufmRest/resources$3")" "$1" "the status of $2 $3 ${4-}"
}

over_rest() {
	local token=wrong
	call 401 POST /jobs '{"name": "6", "nodes": ["node00001,node00012"]}'
	token=$(ibsmctl api-token create slurm)
	pairs_share_a_link || fail "job 2 has left its routes behind"
	call 200 POST /jobs '{"name": "6", "nodes": ["node00001,node00012"], "pattern": "ring"}'
	! pairs_share_a_link || fail "the jobs share a link"
	call 400 POST /jobs '{"name": "7", "nodes": ["node00001"]}'
	assert_json reply '.error | test("in job 6 already")'
	call 400 POST /jobs '{"name": "7"}'
	call 200 GET /jobs
	assert_json reply 'map(.name) == ["1", "6"]'
	call 200 DELETE /jobs/6
	call 404 DELETE /jobs/6
	call 404 GET /jobs/7
	call 200 GET /jobs/6
	assert_json reply '.pattern == "ring" and .ring_bandwidth == 1 and .ended > 0'
	call 200 GET /ended_jobs
	assert_json reply 'last.name == "6"'
}

second() {
	ibsmctl --socket "$scratch/second.sock" "$@"
}

# shows FILTER COMMAND...: the filter holds for the command's JSON.
shows() {
	[[ $("${@:2}" --json 2>/dev/null | jq "$1") == true ]]
}

tells_of_a_slow_link() {
	ibsm-lab fault degrade leaf00 1 1x
	wait_until 30 shows 'any(.findings[]; .at.name == "leaf00" or .peer.name == "leaf00")' \
		ibsmctl job show 1
	shows '.findings == []' ibsmctl job show 3 || fail "a job is told of others' links"
	ibsm-lab fault degrade leaf00 1 full
}

is_congested() {
	ibsmctl top >/dev/null
	shows '.congested | map([.at.name, .at.port]) == [["leaf00", 1]]' ibsmctl job show 1
}

remembers_congestion() {
	ibsm-lab fault errors leaf00 1 PortXmitWait 1000000/s
	wait_until 30 is_congested
	ibsm-lab fault errors leaf00 1 PortXmitWait 0/s
	is_congested || fail "the congestion is forgotten"
	shows '.congested == []' ibsmctl job show 3 || fail "a job is told of others' congestion"
	ibsmctl job show 1 >out.txt
	assert_contains out.txt 'from leaf00 port 1 to node00000.*ticks a second'
}

standby_takes_the_jobs_over() {
	install -D -m 600 state/secret second/secret
	start second ibsm-lab exec --at node00031 -- ibsmd --config /dev/null --state-dir second \
		--socket "$scratch/second.sock" --set sm_priority=0
	wait_until 30 shows '.replication.peers | map(.state) == ["in_step"]' ibsmctl status
	ibsmctl job add 2 "${pairs[1]}"
	shows 'map(.name) == ["1", "3", "2"]' second job list || fail "the standby lacks a job"
	second job remove 2
	shows 'map(.name) == ["1", "3"]' ibsmctl job list || fail "the master was not told"
	second job add 2 "${pairs[1]}"
	kill -KILL "$daemon"
	stop "$daemon"
	wait_until 30 shows 'length == 3 and all(.ring_bandwidth == 1)' second job list
	! pairs_share_a_link || fail "the jobs share a link after a takeover"
	second job remove 2
}

story() {
	local port api_port
	api_port=$(free_port)
	printf 'api_address %s\nsm_priority 5\n' "$api_port" >ibsmd.conf
	start_daemon
	pairs_share_a_link || fail "the general routes leave nothing to gain"
	ibsmctl job add 1 "${pairs[0]}"
	ibsmctl job add 2 "${pairs[1]}"
	! pairs_share_a_link || fail "the jobs share a link"
	refusals
	ibsmctl job remove 2
	over_rest
	ibsmctl job add 2 "${pairs[1]}"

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
	tells_of_a_slow_link
	remembers_congestion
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
	patterns_and_partitions
	standby_takes_the_jobs_over
}

dry_runs() {
	printf '\xef\xbb\xbf# two jobs\r\na %s\r\n\r\nb\t%s\r\n' "${pairs[0]}" "${pairs[1]/,/ }" >jobs.txt
	ibsmctl route fabric.topo --jobs jobs.txt --json >out.json
	assert_json out.json '.sound and .ring_bandwidth == 1 and (.jobs | map(.servers)) == [2, 2]'
	ibsmctl compare fabric.topo --engine ftree --jobs jobs.txt --json >out.json
	assert_json out.json 'map([.name, .ring_bandwidth]) == [["ftree", 0.5], ["for jobs", 1]]'
	ibsmctl whatif 'spine0[1-3]' --dump fabric.topo --jobs jobs.txt --json >out.json
	assert_json out.json '[.before.ring_bandwidth, .ring_bandwidth] == [1, 0.5] and
		(.jobs[0].ring_limit.name | IN("leaf00", "spine00")) and .ring_bound == 0.5 and
		.jobs[0].ring_cut.cables == 1'
	ibsmctl report --dump fabric.topo --jobs jobs.txt --json >out.json
	assert_json out.json '.jobs | map([.name, .ring_bandwidth]) == [["a", 1], ["b", 1]]'
	echo 't node000[00-15] Pattern=tree' >trees.txt
	ibsmctl route fabric.topo --jobs trees.txt --json >out.json
	assert_json out.json '[.jobs[0].pattern, .ring_bandwidth, .all_to_all_bandwidth] == ["tree", 1, null]'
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
