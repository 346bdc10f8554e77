#!/bin/bash
# No two libraries define one name. A linker takes either of them without a word.
# shellcheck source=tests/support/scenario.sh
. "${IBSM_SOURCE:?}/tests/support/scenario.sh"

nm --extern-only --defined-only "${IBSM_BUILD:?}"/lib*.a | awk 'NF == 3 { print $3 }' | sort >symbols
assert_contains symbols topology_copy
if uniq --repeated symbols | grep .; then
	fail "these names are defined twice"
fi
