#!/bin/bash
# The table of event kinds holds all that the code emits, and the manual lists exactly those.
# shellcheck source=tests/support/scenario.sh
. "${IBSM_SOURCE:?}/tests/support/scenario.sh"
need jq

# manual_column N: the kinds in that column of the manual's table.
manual_column() {
	# shellcheck disable=SC2016 # Markdown's backquotes
	sed -n '/^| About | /,/^$/p' "$IBSM_SOURCE/docs/monitoring.md" | cut -d '|' -f "$1" |
		sed 's/([^)]*)//g' | grep -o '`[a-z_]*`' | tr -d '`' | sort
}

ibsmctl events --kinds --json >kinds.json
jq -r '.[].kind' kinds.json | sort >all
assert_equal "$(uniq -d all)" "" "kinds with two rows"
diff all <(manual_column 3-) || fail "docs/monitoring.md lists other kinds than the table"
diff <(jq -r '.[] | select(.problem).kind' kinds.json | sort) <(manual_column 4) ||
	fail "docs/monitoring.md lists other problems than the table"
assert_json kinds.json 'map(select(.problem).advice) | all(length > 10)'

grep -rhoP '\.kind = "\K[a-z_]+' "$IBSM_SOURCE"/{sm,cli/ibsmd} --include='*.c' | sort -u >emitted
assert_contains emitted '^rerouted$'
assert_equal "$(comm -13 all emitted)" "" "kinds that protocol/event_kinds.c lacks"

assert_status 2 ibsmctl events --kind lnik_down
assert_contains stderr 'no kind of event starts with "lnik_down"'
