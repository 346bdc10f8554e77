#!/bin/bash
# route, verify, compare and whatif on dumps.
# shellcheck source=tests/support/scenario.sh
. "${IBSM_SOURCE:?}/tests/support/scenario.sh"
need jq

ibsm-lab generate fattree2 8 >tree.topo
ibsm-lab generate fattree2 8 --cut 1 >cut.topo
ibsm-lab generate torus 5 5 1 >torus.topo

# Tables that were written are judged as they were when they were made.
ibsmctl route tree.topo --out tables --json >routed.json
assert_json routed.json '.sound and .engine == "ftree" and .max_link_load == .load_bound'
ibsmctl verify tree.topo tables --strict --json >verified.json
jq -es '.[0] | contains($verdict[0])' --slurpfile verdict verified.json routed.json >/dev/null ||
	fail "verify and route disagree"

# A cut breaks them, and a repair moves no more than it has to.
assert_status 1 ibsmctl verify cut.topo tables
assert_contains stdout 'NOT SOUND'
ibsmctl route cut.topo --from tables --out repaired --json >out.json
assert_json out.json '.sound and .repaired and .entries_moved > 0 and .entries_moved < 60'
ibsmctl route cut.topo --from repaired --json >out.json
assert_json out.json '.repaired and .entries_moved == 0'

# An engine with a credit loop is refused unless that is allowed, and the loop is shown.
ibsmctl route torus.topo --engine minhop --json >out.json
assert_json out.json '.sound and .fell_back and (.reason | test("minhop was refused for a credit loop"))'
assert_status 1 ibsmctl route torus.topo --engine minhop --allow-credit-loops --out looping
assert_status 1 ibsmctl verify torus.topo looping --json
assert_json stdout '.credit_loop_hosts and (.credit_loop | length > 2 and .[0].from.guid == .[-1].to.guid)'
ibsmctl route torus.topo --from looping --json >out.json
assert_json out.json '.sound and .entries_moved > 0'

# A loop that only the switches' own packets close fails too. A missing route of theirs does not.
ibsm-lab generate fattree3 4 >deep.topo
assert_status 1 ibsmctl route deep.topo --engine minhop --allow-credit-loops --out shortest
assert_status 1 ibsmctl verify deep.topo shortest --json
assert_json stdout '.sound_for_hosts and .credit_loop_all and .unreachable_management == 0'
sed '/^0x.*Switch.*spine00/d' tables/opensm-lfts.dump >no-spine.dump
assert_status 0 ibsmctl verify tree.topo no-spine.dump
assert_contains stdout 'management routes are missing'
assert_status 1 ibsmctl verify tree.topo no-spine.dump --strict

# On a terminal, a command that waits says what for and how long.
need script
script -qec '(sleep 1; cat tree.topo) | ibsmctl route -' terminal >/dev/null
assert_contains terminal 'reading - \([0-9]+ s\)'
assert_contains terminal $'\e\\[KEngine +ftree'

# Options come from the file, and the command line wins.
ibsmctl nodes spine01 --dump tree.topo --json | jq -r '.[0].guid' >roots
printf 'routing_engine updn\nroot_guid_file %s\n' "$PWD/roots" >trial.conf
ibsmctl route tree.topo --config trial.conf --json >out.json
assert_json out.json '.engine == "updn" and (.reason | test("root list"))'
ibsmctl route tree.topo --config trial.conf --engine nue --json >out.json
assert_json out.json '.engine == "nue"'
ibsmctl route tree.topo --engine updn --root-guid-file roots --json >out.json
assert_json out.json '.reason | test("root list")'
assert_status 2 ibsmctl route tree.topo --cn-guid-file absent
assert_status 2 ibsmctl compare tree.topo --engine ftre
assert_contains stderr 'did you mean ftree'

ibsmctl compare torus.topo looping --json >out.json
assert_json out.json 'INDEX(.name) | .installed.credit_loop_hosts and .minhop.credit_loop_hosts and
	.auto.sound and .ftree.declined and .installed.max_link_load == .minhop.max_link_load'
assert_status 0 ibsmctl compare torus.topo --engine minhop,ftree
assert_contains stdout '^minhop +CREDIT LOOP'
assert_contains stdout '^ftree declined: '
assert_lacks stdout nue

assert_status 0 ibsmctl whatif --dump tree.topo leaf01 5 --entries --json
assert_json stdout '.repaired and .hosts_lost == [] and .host_pairs_moved == 56 and
	.after.max_link_load > .before.max_link_load and (.entries | length) == .entries_changed'
# In a dump the larger part counts, although the first host is on this leaf.
assert_status 1 ibsmctl whatif --dump tree.topo leaf00 --json
assert_json stdout '(.hosts_lost | length) == 4 and .switches_lost == 1 and .host_pairs_moved == 0'
assert_status 1 ibsmctl whatif --dump tree.topo --node 'spine0[0-2]' --cable leaf03:8
assert_contains stdout '^Hosts lost +4$'
assert_status 1 ibsmctl whatif --dump tree.topo --node '*'
assert_status 0 ibsmctl whatif --dump tree.topo --new-config trial.conf --json
assert_json stdout '.engine == "updn" and (.repaired | not)'
assert_status 2 ibsmctl whatif --dump tree.topo
assert_status 2 ibsmctl whatif --dump tree.topo --cable leaf01
assert_status 2 ibsmctl whatif --dump tree.topo leaf01 99
