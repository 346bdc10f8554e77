#!/bin/bash
# Folders depend one way, and the core keeps clear of the libraries that its seams hide.
# shellcheck source=tests/support/scenario.sh
. "${IBSM_SOURCE:?}/tests/support/scenario.sh"

# sim/ is the witness for sm/ and routing/, so it may use neither.
declare -A may_use=(
	[base]=''
	[mad]='base'
	[fabric]='base'
	[routing]='base fabric'
	[protocol]='base fabric routing'
	[analysis]='base fabric routing protocol'
	[conf]='base fabric'
	[sm]='base mad fabric routing protocol analysis conf'
	[sim]='base mad fabric'
	[traffic]='base fabric sim'
	[cli]='base mad fabric routing protocol analysis conf sm sim traffic'
)

# includes PATTERN FOLDER...
includes() {
	(cd "$IBSM_SOURCE" && grep -rE --include='*.[ch]' "^\s*#\s*include\s*$1" "${@:2}") || true
}

for folder in "${!may_use[@]}"; do
	includes '"' "$folder" >own
	assert_contains own "\"$folder/"
	allowed="$folder${may_use[$folder]:+ ${may_use[$folder]}}"
	if grep -vE "\"(${allowed// /|})/[^.]" own; then
		fail "$folder/ may use only: $allowed"
	fi
done

includes '<(event2|systemd)/' fabric routing protocol analysis conf sm >seams
includes '<infiniband/(opensm|complib|vendor|iba)/' "${!may_use[@]}" >>seams
assert_lacks seams include

# Within a folder, subfolders and loose files depend one way too. A loose file and its header count
# as one, and two files are compared at the level where their paths part.
includes '"' "${!may_use[@]}" | awk -F '[:"]' '{
	from = split($1, f, "/"); to = split($3, t, "/")
	for (level = 1; level < from && level < to && f[level] == t[level]; level++)
		prefix = prefix f[level] "/"
	if (level > 1 && (level < from || level < to)) {
		sub(/\.[ch]$/, "", f[level]); sub(/\.[ch]$/, "", t[level])
		print prefix f[level], prefix t[level]
	}
	prefix = ""
}' | sort -u >uses
assert_contains uses '^sm/plan sm/model$'
tsort uses >/dev/null || fail "subfolders include each other in a cycle"
