#!/bin/bash
# diff and whatif with cabling plans, and replaced hardware under its factory name.
# shellcheck source=tests/support/scenario.sh
. "${IBSM_SOURCE:?}/tests/support/scenario.sh"
need jq

# plan_of DUMP [NODES...]: as people write one, with a server's name and its adapter apart.
plan_of() {
	echo 'From,From port,To,To port'
	ibsmctl links --json --dump "$@" | jq -r '.[] | select(.peer.name | test("Aggregation") | not) |
		[.at.name, .at.port] + (.peer | (.name | split(" ")) + [.port])[:2] | @csv'
}

# differs PLAN DUMP STATUS KINDS [OPTION...]
differs() {
	assert_status "$3" ibsmctl diff "$1" "$2" --json "${@:5}"
	assert_equal "$(jq -r 'map(.kind) | join(" ")' stdout)" "$4" "$1 against $2"
}

ibsm-lab generate fattree2 8 6 --agents >fabric.topo
plan_of fabric.topo >whole.csv
plan_of fabric.topo leaf02 >rack.csv
differs whole.csv fabric.topo 0 ''
differs rack.csv fabric.topo 0 ''
assert_status 2 ibsmctl route rack.csv
assert_contains stderr 'this is a cabling plan'

# The same rack, as spreadsheets have it.
tail -n +2 rack.csv | tr -d '"' >rows
{ printf 'Rack 2;;;\r\n;;;\r\nSwitch;Port;Device;Port\r\n' && sed 's/,/;/g; s/$/\r/' rows; } >semicolons
{ echo 'Port B,Cable name,Device A,Rack A,Device B,Port A' &&
	awk -F, '{ print $4 ",\"c, " NR "\n\"," toupper($1) ",R2," $3 ",Port " $2 }' rows; } >reordered
{ printf 'StartDevice\tStartPort\tEndDevice\tEndPort\n' && sed '2,$s/^leaf02//; s/,/\t/g' rows; } |
	iconv -t UTF-16 >merged
{ cat rack.csv && echo 'Total,8,,' && head -n 1 rack.csv &&
	awk -F, -v OFS=, '{ print $3, $4, $1, $2 }' rows; } >both-ends
{ echo 'From,From port,To,To port' &&
	awk -F, -v OFS=, '{ $2 = "1/" int(($2 + 1) / 2) "/" 2 - $2 % 2; print }' rows; } >labels
sed 's/"leaf02"/"MF0;leaf02:MQM9700\/U1"/' fabric.topo >managed.topo
ibsm-lab generate fattree2 8 6 --agents --hosts-off 23 >empty.topo
for plan in semicolons reordered merged both-ends labels; do
	differs $plan managed.topo 0 ''
	assert_lacks stderr .
	differs $plan empty.topo 1 'node_missing node_missing node_missing node_missing'
done

# Faults in the rack are found, and those outside it are not its plan's business.
sed 's/"node00008"/"x"/; s/"node00009"/"node00008"/; s/"x"/"node00009"/' rack.csv >swapped.csv
differs swapped.csv fabric.topo 1 'miscabled miscabled'
assert_json stdout 'map([.at.name, .at.port]) == [["leaf02", 1], ["leaf02", 2]]'
grep -v node00011 rack.csv >short.csv
differs short.csv fabric.topo 0 unplanned
differs short.csv fabric.topo 1 node_added --only leaf02
sed 's/"leaf02"/"leaf07"/; s/"node0000/"node0010/; s/"node0001/"node0011/' rack.csv >elsewhere.csv
assert_status 1 ibsmctl diff elsewhere.csv fabric.topo
assert_contains stdout 'should lead to "leaf07" port 5$'
{ cat swapped.csv && plan_of fabric.topo leaf03 | tail -n +2; } >two.csv
differs two.csv fabric.topo 0 '' --only leaf03
sed '1s/$/,Speed/; 2s/$/,HDR100/; 3,$s/$/,EDR/' rack.csv >rates.csv
differs rates.csv fabric.topo 1 rate_changed
assert_json stdout '.[0].expected == "2xHDR"'

# A new switch, and a host whose name is not set yet, are known by their cables.
guid=$(ibsmctl nodes leaf02 --dump fabric.topo --json | jq -r '.[0].guid[5:]')
sed "s/$guid/2c9ffffffff00/g; s/\"leaf02\"/\"Quantum Mellanox Technologies\"/" fabric.topo >new.topo
differs fabric.topo new.topo 0 replaced
differs rack.csv new.topo 0 replaced
differs swapped.csv new.topo 1 'miscabled miscabled replaced'
sed 's/node00009 HCA-1/MT4123 ConnectX6 Mellanox Technologies/' new.topo >newer.topo
differs rack.csv newer.topo 0 'replaced replaced'

# Rails that are swapped within a server show if the plan names the adapters.
ibsm-lab generate rail 2 4 2 >rails.topo
plan_of rails.topo | sed '/node00001/{s/HCA-1/HCA-x/; s/HCA-2/HCA-1/; s/HCA-x/HCA-2/}' >rails.csv
differs rails.csv rails.topo 1 'miscabled miscabled'
sed 's/"HCA-\(.\)"/\1/' rails.csv >servers.csv
differs servers.csv rails.topo 0 ''
assert_contains stderr 'swaps within a server go unnoticed'

# refuses ROW MESSAGE
refuses() {
	assert_status 2 ibsmctl diff <(cat rack.csv && echo "$1") fabric.topo
	assert_contains stderr ":10: $2"
}
refuses 'leaf02,1,node00020,1' 'port 1 of "leaf02" already has a cable, on line 2'
refuses 'leaf03,99,node00020,1' '"leaf03" has 9 ports'
refuses 'leaf03,01/02/2024,node00020,1' 'port "01/02/2024"'
refuses 'leaf03,1,"node00020,1' 'a quote is not closed'

# Adding a rack gives the loads of the fabric that has it.
ibsm-lab generate fattree2 8 8 >full.topo
plan_of full.topo leaf07 >last.csv
awk -v RS= -v ORS='\n\n' '!/\n(Switch|Ca)[^\n]*"(leaf07|node000(28|29|30|31) )/' full.topo |
	grep -v '"leaf07"' >before.topo
assert_status 0 ibsmctl whatif --dump before.topo --add last.csv --json
assert_json stdout ".switches_added == 1 and (.hosts_added | length) == 4 and .cables_added == 8 and
	.switches_lost == 0 and .after.max_link_load == $(ibsmctl route full.topo --json | jq .max_link_load)"
assert_status 0 ibsmctl whatif --dump full.topo --add last.csv --json
assert_json stdout '.cables_added == 0 and .entries_changed == 0'

# A cable that is added is used, and one may be moved.
ibsm-lab generate fattree2 8 8 --cut 1 >cut.topo
cable=$(ibsmctl diff full.topo cut.topo --json | jq -r '.[0] | [.at, .expected] |
	map("\(.name):\(.port)") | join(",")') || true
assert_status 0 ibsmctl whatif --dump cut.topo --add-cable "$cable" --json
assert_json stdout '.cables_added == 1 and .after.max_link_load < .before.max_link_load'
assert_status 2 ibsmctl whatif --dump before.topo --add-cable leaf00:5,spine00:8
assert_contains stderr 'port 5 of "leaf00" has another cable now'
assert_status 0 ibsmctl whatif --dump before.topo --cable leaf00:5 --add-cable leaf00:5,spine00:8
assert_contains stdout '^Added +0 switches, 0 hosts and 1 cable$'
