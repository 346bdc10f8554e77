#!/bin/bash
# subnet.lst follows the fabric, and lists the same cables as OpenSM's.
# shellcheck disable=SC2034 # for inside.sh
recipe='fattree2 8 4 --agents' lab_options='--no-timing'
. "${IBSM_SOURCE:?}/tests/lab/inside.sh"
need jq opensm

has_lines() {
	[[ -f $1 && $(wc -l <"$1") == "$2" ]]
}

# OpenSM also marks its own port, gives revisions, and writes the second node's IDs in its own way.
essentials() {
	sed -E -e 's/-SM//g' -e 's/ VenID:[^{]*/ /g' -e 's/ +$//' "$1" | sort
}

has_problem() {
	{ ibsmctl status --json 2>/dev/null || true; } | jq -e "any(.problems[]; .text | test(\"$1\"))" >/dev/null
}

opensm --config /dev/null --log_file "$scratch/opensm-own.log" -D 0x43 --once >opensm.log
assert_status 0 ibsmd --once --config /dev/null --set subnet_lst_file=once.lst
diff <(essentials opensm-subnet.lst) <(essentials once.lst)
lines=$(wc -l <once.lst)

start ibsmd ibsmd --config /dev/null --set "subnet_lst_file=$scratch/folder/subnet.lst"
wait_until 60 has_problem 'cannot write subnet_lst_file'
mkdir folder
wait_until 60 has_lines folder/subnet.lst "$lines"
assert_equal "$(stat -c %a folder/subnet.lst)" 644
ibsm-lab unlink leaf01 5
wait_until 60 has_lines folder/subnet.lst $((lines - 2))
assert_status 0 ibsmctl diff folder/subnet.lst
assert_equal "$(ls folder)" subnet.lst
assert_lacks ibsmd.log 'aggregation nodes do not'
