#!/bin/bash
# Mistakes among a server's adapters: in a dump, and across the daemons of a host with two subnets.
# shellcheck source=tests/operator/daemon.sh
. "${IBSM_SOURCE:?}/tests/operator/daemon.sh"

# two_subnets SWAPPED LACKING: six servers with a port in each. One has its cables the wrong way
# round, and one lacks the second.
two_subnets() {
	local rail server port
	for rail in 1 2; do
		echo "Switch 8 \"rail$rail\""
		for server in 1 2 3 4 5 6; do
			port=$((server == $1 ? 3 - rail : rail))
			((server == $2 && rail == 2)) || echo "[$server] \"gpu$server mlx5_0\"[$port]"
		done
		echo
	done
	for server in 1 2 3 4 5 6; do
		printf 'Hca 2 "gpu%s mlx5_0"\n' "$server"
		for port in 1 2; do
			rail=$((server == $1 ? 3 - port : port))
			((server == $2 && rail == 2)) || echo "[$port] \"rail$rail\"[$server]"
		done
		echo
	done
}

story() {
	local port guid
	for port in 1 2; do
		guid=$(ibsmctl ports gpu1 --dump "$IBSM_STORY_DUMP" --json 2>/dev/null |
			jq -r ".[] | select(.port == $port).port_guid")
		start "ibsmd$port" ibsmd --guid "$guid" --state-dir "state$port" --socket "$port.sock"
		ibsmctl --socket "$port.sock" status --wait 60 >/dev/null
	done
	assert_status 1 ibsmctl doctor --socket 1.sock --socket 2.sock --json
	assert_json stdout 'map(select(.severity != "note") | [.kind, .at.name, .socket]) | unique == [
		["missing_rail", "gpu5 mlx5_0", null], ["shared_subnet_prefix", null, null],
		["wrong_rail", "gpu3 mlx5_0", null]]'
	assert_status 1 ibsmctl doctor --socket 1.sock --socket 1.sock
	assert_contains stdout rails_joined
}

if [[ -z ${IBSM_STORY_DUMP-} ]]; then
	ibsm-lab generate rail 4 8 2 >whole.topo
	assert_status 0 ibsmctl doctor --dump whole.topo
	ibsmctl nodes --dump whole.topo --type host --json >hosts.json
	first=$(jq -r '.[4].name' hosts.json) second=$(jq -r '.[5].name' hosts.json)
	sed "s/\"$first\"/@/; s/\"$second\"/\"$first\"/; s/@/\"$second\"/" whole.topo >swapped.topo
	assert_status 1 ibsmctl doctor --dump swapped.topo --json
	assert_json stdout "map([.kind, .at.name]) == [[\"wrong_rail\", \"$first\"], [\"wrong_rail\", \"$second\"]]"

	# What is known already does not count.
	cp stdout known.json
	assert_status 0 ibsmctl doctor --dump swapped.topo --known known.json
	printf '\xef\xbb\xbf' | cat - known.json >marked.json
	assert_status 0 ibsmctl doctor --dump swapped.topo --known marked.json
	assert_status 2 ibsmctl doctor --dump swapped.topo --known whole.topo
	ibsm-lab generate rail 4 8 2 --hosts-off 1 >short.topo
	assert_status 1 ibsmctl doctor --dump short.topo --known known.json --json
	assert_json stdout 'map(.kind) == ["missing_rail"]'
	two_subnets 3 5 >two.topo
fi
tell_in_lab two.topo
