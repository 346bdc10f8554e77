#!/bin/bash
# What ibsmctl can tell from dumps alone, and how it takes its command line.
# shellcheck source=tests/support/scenario.sh
. "${IBSM_SOURCE:?}/tests/support/scenario.sh"
need jq
export IBSM_SOCKET=$scratch/nobody.sock

ibsm-lab generate fattree2 8 >whole.topo
guid_of() { ibsmctl nodes "$1" --dump whole.topo --json | jq -r '.[0].guid[2:]'; }
leaf1=$(guid_of leaf01) leaf2=$(guid_of leaf02) spine0=$(guid_of spine00)

# Listings.
ibsmctl --json nodes --dump whole.topo --type switch >out.json
assert_json out.json 'length == 12'
ibsmctl nodes 'SPINE0[12]' --dump whole.topo --json >out.json
assert_json out.json 'map(.name) == ["spine01", "spine02"]'
assert_status 2 ibsmctl nodes 'core*' --dump whole.topo
ibsmctl nodes --type router --dump whole.topo --json >out.json
assert_json out.json '. == []'
ibsmctl links --dump whole.topo --json >out.json
assert_json out.json 'length == 64 and all(.gbps == 100)'
ibsmctl ports leaf01 --dump - --json <whole.topo >out.json
assert_json out.json '.[5].peer.name == "spine00" and .[5].peer.port == 2'
ibsmctl routes leaf01 --dump whole.topo --json >out.json
assert_json out.json 'length == 44 and all(.hops != null)'
echo "0x$leaf1 \"rack-b\"" >names
ibsmctl links rack-b --dump whole.topo --node-name-map names >out
assert_contains out '^rack-b port 5 +spine00 port 2 '

# The pairs of hosts on a cable, both ways, are as many as its load says.
ibsmctl routes leaf01 5 --pairs --dump whole.topo --json >out.json
assert_json out.json 'length == 56 and all(.source.name != .destination.name)'
ibsmctl routes leaf01 5 --dump whole.topo --json >out.json
assert_json out.json 'map(select(.destination.name | test("^node")).sources) | add == 56'

# doctor is silent on a whole fabric, and finds each cable that is cut.
assert_status 0 ibsmctl doctor --dump whole.topo --json
assert_json stdout '. == []'
for seed in 1 2 3 4 5; do
	ibsm-lab generate fattree3 8 --shuffle --seed $seed >tree.topo
	ibsm-lab generate fattree3 8 --shuffle --seed $seed --cut 1 >cut.topo
	assert_status 1 ibsmctl diff tree.topo cut.topo --json
	assert_json stdout 'map(.kind) == ["cable_missing"]'
	read -r near far < <(jq -r '.[0] | "\(.at.guid) \(.expected.guid)"' stdout)
	assert_status 1 ibsmctl doctor --dump cut.topo --json
	assert_json stdout "map(.kind) == [\"missing_uplinks\"] and
		(.[0].text | contains(\"$near\") and contains(\"$far\"))"
done

# In a line of switches, every cable and every inner switch is a single point of failure.
ibsm-lab generate mesh 4 2 >line.topo
assert_status 1 ibsmctl doctor --dump line.topo --json
assert_json stdout 'map(.kind) | group_by(.) | map([.[0], length]) ==
	[["single_cable", 3], ["single_switch", 2]]'
ibsm-lab generate torus 5 2 >ring.topo
assert_status 0 ibsmctl doctor --dump ring.topo

# A narrow link, at both of its ends.
sed -E "/^\[5\].*S-$spine0\"\[2\]|^\[2\].*S-$leaf1\"\[5\]/s/4xEDR/1xEDR/" whole.topo >narrow.topo
assert_status 1 ibsmctl doctor --dump narrow.topo
assert_contains stdout '"leaf01" .* port 5 to "spine00" .* port 2 runs at 1xEDR'
assert_status 1 ibsmctl diff whole.topo narrow.topo --json
assert_json stdout 'map([.kind, .expected, .found]) == [["rate_changed", "4xEDR", "1xEDR"]]'

# A replaced switch keeps its cables, and names may be the same.
sed "s/${leaf2#000}/2c9ffffffff00/g" whole.topo >replaced.topo
assert_status 0 ibsmctl diff whole.topo replaced.topo --json
assert_json stdout 'map(.kind) == ["replaced"]'
sed 's/"leaf02"/"leaf01"/' whole.topo >twins.topo
assert_status 0 ibsmctl doctor --dump twins.topo
assert_contains stdout '2 nodes have the name of "leaf01"'
assert_status 2 ibsmctl routes leaf01 --dump twins.topo
assert_status 0 ibsmctl nodes leaf01 --dump twins.topo --json
assert_json stdout 'length == 2'

# Two uplinks swapped at a leaf are two changes, and both are told from there.
spine1=$(guid_of spine01)
sed -E "s/^\[5\](.*S-$spine0\"\[2\])/[6]\1/; t; s/^\[6\](.*S-$spine1\"\[2\])/[5]\1/; t
	s/(S-$leaf1\")\[5\]/\1[6]/; t; s/(S-$leaf1\")\[6\]/\1[5]/" whole.topo >swapped.topo
for dumps in 'whole.topo swapped.topo' 'swapped.topo whole.topo'; do
	# shellcheck disable=SC2086 # its words
	assert_status 1 ibsmctl diff $dumps --json
	assert_json stdout 'map([.kind, .at.name, .at.port]) ==
		[["miscabled", "leaf01", 5], ["miscabled", "leaf01", 6]]'
done

# Bytes that are no text.
LC_ALL=C sed 's/"leaf02"/"\x1b[2J\xff\x9b"/' whole.topo >odd.topo
for format in --json --dump=odd.topo; do
	ibsmctl links --dump odd.topo "$format" >out
	assert_contains out '\?\[2J\?\?'
done

# Partitions and QoS, before any daemon has them.
port_of() { ibsmctl ports "$1" --dump whole.topo --json | jq -r '.[0].port_guid'; }
cat >partitions.conf <<END
Default=0x7fff : ALL=limited, SELF=full;
red=0x10 : $(port_of node00004)=full, $(port_of node00008)=limited, $(port_of node00009)=limited;
END
cat >qos.conf <<END
qos-ulps
	default : 0
	any, service-id 0x1234 : 3
end-qos-ulps
END
printf 'partition_config_file %s\nqos TRUE\nqos_policy_file %s\n' \
	"$PWD/partitions.conf" "$PWD/qos.conf" >ibsmd.conf
planned=(--dump whole.topo --config ibsmd.conf --json)
ibsmctl partitions "${planned[@]}" >out.json
assert_json out.json '.[1] | [.name, .full, .limited] == ["red", 1, 2]'
assert_status 0 ibsmctl path node00004 node00008 --service-id 0x1234 "${planned[@]}"
assert_json stdout '.partition == "red" and (.qos_rule | test("qos.conf:3")) and
	(.hops | map([.sl, .vl, .gbps])) == [range(4) | [3, 3, 100]]'
assert_status 1 ibsmctl path node00008 node00009 "${planned[@]}"
assert_json stdout '.verdict == "no_partition"'

# Where metrics may be served is checked with the rest.
for address in 9315 localhost:9315 127.0.0.2:9315 '[::1]:9315'; do
	echo "metrics_address $address" >metrics.conf
	assert_status 0 ibsmctl config check metrics.conf
done
for address in banana 0 99999 :9315 127.0.0.1 ::1:9315 head.example:9315; do
	echo "metrics_address $address" >metrics.conf
	assert_status 1 ibsmctl config check metrics.conf
	assert_contains stderr 'metrics.conf:1'
done

# The command line.
assert_status 2 ibsmctl status
assert_contains stderr 'no daemon'
assert_status 2 ibsmctl docter
assert_contains stderr 'did you mean "doctor"'
assert_status 2 ibsmctl nodes --dmup whole.topo
assert_contains stderr 'did you mean --dump'
assert_status 2 ibsmctl top --ports many
assert_status 2 ibsmctl events --since yesteryear
assert_contains stderr '--since takes'
assert_status 2 ibsmctl routes leaf01 --engine minhop
assert_contains stderr 'goes with --dump'
# Every command has an example, and stands in the manual with each of its options.
ibsmctl --help | sed -nE '/^Commands:/,/^$/s/^  ([a-z]+( [a-z]+)?)  .*/\1/p' >commands
assert_contains commands '^config check$'
while read -r -a command; do
	ibsmctl "${command[@]}" --help >out
	assert_contains out "^  .*ibsmctl ${command[*]}"
	assert_contains "$IBSM_SOURCE/man/ibsmctl.8" "^\.It Cm ${command[*]}\b"
	sed -nE '/^Options:/,/^$/s/^ +(-., )?--([[:alnum:]_-]+).*/\2/p' out >>options
done <commands
while read -r option; do
	assert_contains "$IBSM_SOURCE/man/ibsmctl.8" "Fl -$option\b"
done < <(sort -u options)

# completes WORD...: what bash offers for the last word.
completes() {
	COMP_WORDS=("$@") COMP_CWORD=$(($# - 1))
	"$(complete -p "$1" | sed -E 's/.*-F ([^ ]+).*/\1/')" "$1"
	echo "${COMPREPLY[*]}"
}
# shellcheck source=scripts/ibsm.bash-completion
. "$IBSM_SOURCE/scripts/ibsm.bash-completion"
assert_equal "$(completes ibsmctl --socket x und)" undrain
assert_equal "$(completes ibsmctl events --fo)" --follow
assert_equal "$(completes ibsmctl top --by w)" wait
assert_equal "$(completes ibsm-lab unl)" unlink
assert_equal "$(completes ibsmd --state)" --state-dir
