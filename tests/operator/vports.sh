#!/bin/bash
# Virtual ports as an operator, a cloud's controller and the stock tools see them.
# shellcheck source=tests/operator/daemon.sh
. "${IBSM_SOURCE:?}/tests/operator/daemon.sh"
need curl saquery

one=0x0200000000000001 two=0x0200000000000002 shared=0x0200000000000003 red=0x0200000000000004

serves() {
	[[ $(ibsmctl status --json | jq .vports_served) == "$1" ]]
}

lid_of() {
	ibsmctl vports "$1" --json | jq '.[0].lid'
}

lists_them() {
	ibsm-lab fault add-vport node00002 "$one"
	ibsm-lab fault add-vport node00005 "$two"
	ibsm-lab fault add-vport node00005 "$shared" shared-lid
	ibsm-lab fault add-vport node00005 "$red"
	wait_until 20 serves 4
	assert_status 0 ibsmctl status
	assert_contains stdout 'Virtual ports +4 of 4 served'
	assert_status 0 ibsmctl vports node00005 --json
	assert_json stdout "map([.port_guid, .own_lid, .state, .served, .problem]) == [
		[\"$two\", true, \"Active\", true, null], [\"$shared\", false, \"Active\", true, null],
		[\"$red\", true, \"Active\", true, null]]"
	assert_status 0 ibsmctl vports "$one"
	assert_contains stdout "node00002.* $one .*Active .*0x8010"
	assert_lacks stdout "$two"
	assert_status 2 ibsmctl vports nobody
	assert_status 0 ibsmctl dump --out today
	assert_json today/vports.json 'length == 4'
	curl -s --noproxy '*' --user "k8s:$(ibsmctl api-token create k8s)" -o reply \
		"http://127.0.0.1:$api_port/ufmRest/resources/vports"
	assert_json reply ".[] | select(.virtual_port_guid == \"${one#0x}\") |
		[.system_name, .virtual_port_state, .virtual_port_lid] ==
		[\"node00002\", \"Active\", $(lid_of "$one")]"
	curl -s --noproxy '*' -o metrics "http://127.0.0.1:$metrics_port/metrics"
	assert_contains metrics '^ibsm_vports_served 4$'
}

keeps_tenants_apart() {
	assert_status 0 ibsm-lab probe --pkey 0x8010 "$one" "$two"
	assert_status 1 ibsm-lab probe --pkey 0x8010 "$one" "$red"
	assert_status 0 ibsmctl path "$one" "$shared" --json
	assert_json stdout ".partition == \"blue\" and .slid == $(lid_of "$one") and
		.destination.port_guid == \"$shared\" and (.hops | length) == 4"
	assert_status 1 ibsmctl path "$one" "$red"
	assert_contains stdout "put the ports $one and $red in one partition"
	assert_status 2 ibsmctl path "$one" 0x0200000000000099
	ibsm-lab exec --at "$one" -- saquery NR >nodes.txt
	assert_contains nodes.txt "port_guid\\.+$two"
	assert_lacks nodes.txt "$red"
	assert_status 0 ibsmctl partitions --json
	assert_json stdout '.[] | select(.name == "blue") | .full == 3'
	assert_status 0 ibsmctl partition check
	assert_lacks stdout 'ports? of the fabric'
}

changes_partitions_live() {
	assert_status 0 ibsmctl partition create green 0x20
	assert_status 0 ibsmctl partition add green "$one" "$red"
	assert_lacks stderr 'ports of the fabric'
	assert_status 0 ibsm-lab probe --pkey 0x8020 "$one" "$red"
	assert_status 0 ibsmctl partitions green --json
	assert_json stdout "map(.port_guid) == [\"$one\", \"$red\"]"
	assert_status 0 ibsmctl partition remove green "$red"
	assert_status 1 ibsm-lab probe --pkey 0x8020 "$one" "$red"
}

refuses_a_thief() {
	ibsm-lab fault add-vport node00007 "$one"
	await_problems vport_refused
	assert_status 0 ibsmctl vports node00007
	assert_contains stdout "Init .*its GUID is another port's"
	ibsm-lab fault remove-vport "$one" node00007
	await_problems
}

passes_checks() {
	[[ $(ibsmctl vports --json 2>/dev/null | jq 'map(select(.checks_passed)) | length') == "$1" ]]
}

tries_read_only() {
	local sets
	stop "$daemon"
	sets=$(ibsm-lab stats --json | jq .sets)
	start trial ibsmd --config ibsmd.conf --state-dir state --read-only
	wait_until 20 passes_checks 4
	ibsm-lab stats --json >stats.json
	assert_json stats.json ".sets > 0 and .sets == $sets"
}

story() {
	api_port=$(free_port) metrics_port=$(free_port)
	echo "Default=0x7fff: ALL=limited, SELF=full; blue=0x10: $one=full, $two=full, $shared=full;
		red=0x11: $red=full;" >partitions.conf
	printf '%s\n' 'virt_enabled 2' "api_address $api_port" "metrics_address $metrics_port" \
		"partition_config_file $PWD/partitions.conf" >ibsmd.conf
	start_daemon
	lists_them
	keeps_tenants_apart
	changes_partitions_live
	refuses_a_thief
	tries_read_only
}

ibsm-lab generate fattree2 4 >tree.topo
tell_in_lab tree.topo
