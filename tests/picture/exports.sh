#!/bin/bash
# `export dot` as Graphviz reads it, and `export slurm`.
# shellcheck source=tests/support/scenario.sh
. "${IBSM_SOURCE:?}/tests/support/scenario.sh"
# shellcheck source=tests/picture/odd_names.sh
. "$IBSM_SOURCE/tests/picture/odd_names.sh"
need dot jq

slurm() { ibsmctl export slurm --dump - 2>stderr | grep -v '^#'; }

ibsm-lab generate fattree2 8 --agents | odd_names >odd.topo
ibsmctl export dot --dump odd.topo | dot -Tjson >graph.json
assert_json graph.json '([.objects[] | select(.label)] | length) == 44 and (.edges | length) == 64'
assert_json graph.json '[.objects[].pos // empty | split(",")[1]] | unique | length == 3'
drawn=$(jq -c '[.objects[]._ldraw_[]?.text // empty] | sort' graph.json)
named=$(ibsmctl nodes --dump odd.topo --json |
	jq -c '[.[] | select(.type != "aggregation").name] | sort')
assert_equal "$drawn" "$named" "the labels"
assert_contains graph.json 'x -- y'
ibsm-lab generate torus 3 3 1 | ibsmctl export dot --dump - --no-hosts | dot -Tjson >graph.json
assert_json graph.json '(.objects | length) == 9 and (.edges | length) == 18'

# What is no host name is left out, and said.
assert_equal "$(slurm <odd.topo | head -n 1)" 'SwitchName=leaf1 Nodes=node[00002-00003]'
assert_contains stderr 'left out 2 ports'
ibsm-lab generate fattree2 4 | sed 's/"node[^"]*"/"MT4123 ConnectX6 Mellanox Technologies"/' >bare.topo
assert_status 1 ibsmctl export slurm --dump bare.topo
assert_contains stderr rdma-ndd

# The spines of a pod become one switch, and so do the cores, however they are cabled.
assert_equal "$(ibsm-lab generate fattree3 4 2 --shuffle | slurm)" "\
SwitchName=leaf1 Nodes=node[00000-00001]
SwitchName=leaf2 Nodes=node[00002-00003]
SwitchName=leaf3 Nodes=node[00004-00005]
SwitchName=leaf4 Nodes=node[00006-00007]
SwitchName=level2-1 Switches=leaf[1-2]
SwitchName=level2-2 Switches=leaf[3-4]
SwitchName=level3-1 Switches=level2-[1-2]"
assert_equal "$(ibsm-lab generate torus 5 5 1 | slurm | tail -n 1)" \
	'SwitchName=level2-1 Switches=leaf[1-25]'

# A range keeps the width of its first number.
names=(n9 n10 n11 n08 n09 n login n12345678901)
ibsm-lab generate fattree2 16 1 >one.topo
for i in "${!names[@]}"; do
	sed -i "s/\"node0000$i /\"${names[i]} /" one.topo
done
assert_equal "$(slurm <one.topo)" 'SwitchName=leaf1 Nodes=login,n,n[08-09,9-11],n12345678901'

# The rails of a unit become one leaf, even for the servers that lack some.
ibsm-lab generate rail 4 8 3 --hosts-off 12 --shuffle | ibsmctl export slurm --dump - --json >out.json
assert_json out.json '[.[].nodes // empty | length] == [8, 8, 8]'
assert_json out.json '[.[].nodes[]?] | unique | length == 24'

# cabled ROW...: a fabric of `SWITCH PEER...` rows, in which each host's cable has its own adapter.
cabled() {
	printf '%s\n' "$@" | awk '{ for (i = 2; i <= NF; i++) {
		peer = $i ~ /^n/ ? $i " mlx5_" adapters[$i]++ : $i
		near = ++ports[$1]; far = ++ports[peer]
		lines[$1] = lines[$1] "[" near "] \"" peer "\"[" far "]\n"
		lines[peer] = lines[peer] "[" far "] \"" $1 "\"[" near "]\n" } }
		END { for (name in lines) print (name ~ /^n/ ? "Hca" : "Switch"), ports[name], "\"" name "\"\n" lines[name] }'
}
groups() { cabled "$@" | slurm | cut -d = -f 3 | xargs; }

# A storage rail does not blur the leaves or the pods, however it is laid out.
assert_equal "$(groups 'a n1 n2 n3' 'b n4 n5 n6' 'store n1 n2 n3 n4 n5 n6' 'top a b store')" \
	'n[1-3] n[4-6] leaf[1-2]'
assert_equal "$(groups 'a n1 n2 n3 n4 n5' 'b n6' 'store n1 n2 n3 n4 n5 n6 nas1 nas2' 'top a b store')" \
	'n[1-5] n6 nas[1-2] leaf[1-3]'
assert_equal "$(groups a{0,1}' n1 n2 n3 n4' b{0,1}' n5 n6 n7 n8' 's0 n1 n2' 's1 n3 n4 n5 n6 n7' 's2 n8' \
	'top a0 a1 b0 b1 s0 s1 s2')" 'n[1-4] n[5-8] leaf[1-2]'
assert_equal "$(groups {a,sa}' n1 n2' {b,sb}' n3 n4' {c,sc}' n5 n6' {d,sd}' n7 n8' 'pod1 a b' \
	'pod2 c d' 'store sa sb sc sd' 'core pod1 pod2 store')" \
	'n[1-2] n[3-4] n[5-6] n[7-8] leaf[1-2] leaf[3-4] level2-[1-2]'
cabled 'a n1 n2' 'b n3 n4' 'store n1 n2 n3 n4' 'top a b store' >storage.net
assert_status 0 ibsmctl export slurm '* mlx5_1' --dump storage.net
assert_contains stdout 'Nodes=n\[1-4\]$'

# A host file is safe for a shell, and has no maker's name for a host.
# shellcheck disable=SC2016 # a hostile name
sed 's/"node00002 HCA-1"/"MT4123 ConnectX6 Mellanox Technologies"/; s/"node00003 HCA-1"/"-oProxy a"/
	s/"node00004 HCA-1"/"good $(id)"/' odd.topo >names.topo
assert_status 0 ibsmctl route names.topo --host-order hosts
assert_contains stderr 'only comments: 4'
assert_lacks hosts '[^-A-Za-z0-9_.# ]|^(MT|-)'
assert_equal "$(grep -c '^[a-z]' hosts)" 28

if [[ -d ${IBSM_TEST_DATA-} ]]; then
	slurm <"$IBSM_TEST_DATA/dumps/selene-compute.topo" >selene.conf
	assert_contains selene.conf '^SwitchName=leaf1 Nodes=luna-\[0001-0020\]$'
	assert_contains selene.conf '^SwitchName=level3-1 Switches=level2-\[1-4\]'
fi
