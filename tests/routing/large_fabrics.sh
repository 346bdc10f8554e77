#!/bin/bash
# What only large fabrics reach: trees that are built in batches, the short cut on trees, and files
# that are written past the page cache.
# shellcheck source=tests/support/scenario.sh
. "${IBSM_SOURCE:?}/tests/support/scenario.sh"
need jq

# The limits are the loads that nue reaches when it builds one tree at a time.
ibsm-lab generate random 320 12 34 --seed 3 >random.topo
ibsmctl route random.topo --engine nue --json >wide.json
assert_json wide.json '.sound and .engine == "nue" and .max_link_load <= 120020'
IBSM_PORTABLE=1 ibsmctl route random.topo --engine nue --json >portable.json
assert_equal "$(jq -c 'del(.route_seconds, .verify_seconds)' portable.json)" \
	"$(jq -c 'del(.route_seconds, .verify_seconds)' wide.json)" "the routes without AVX2"
ibsmctl route random.topo --engine nue --vls 4 --json >out.json
assert_json out.json '.sound and .engine == "nue" and .vls_used > 1 and .max_link_load <= 94792'

# The tables take 220 MB, and are read back as they were made.
ibsm-lab generate fattree3 24 --cut 20 --shuffle >tree.topo
ibsmctl route tree.topo --engine dfsssp --vls 8 --out tables --json >routed.json
assert_json routed.json '.sound and .engine == "dfsssp" and .vls_used == 1 and
	.detoured_host_pairs == 0 and .max_link_load <= 1.05 * .load_bound'
ibsmctl verify tree.topo tables --strict --json >verified.json
jq -es '.[0] | contains($verdict[0])' --slurpfile verdict verified.json routed.json >/dev/null ||
	fail "verify and route disagree"
mkdir full
ln -s /dev/full full/opensm-lfts.dump
assert_status 2 ibsmctl route tree.topo --out full
assert_contains stderr 'opensm-lfts.dump: No space left on device'
