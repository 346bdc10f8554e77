#!/bin/bash
# Every format that the stock tools write for one fabric reads as that fabric, and the stock tools
# read ours.
# shellcheck source=tests/support/scenario.sh
. "${IBSM_SOURCE:?}/tests/support/scenario.sh"
need opensm ibnetdiscover iblinkinfo dump_fts ibroute ibdmchk jq

# OpenSM's routes to the switches can have a credit loop, for which verify exits 1.
verdict() {
	{ ibsmctl verify --json "$@" || (($? == 1)); } |
		jq -c '{switches, hosts, unreachable_host_pairs, max_link_load, mean_switch_hops, deadlock_free}'
}

# With OpenSM's options. ibsim prints a line for each client, which lands in the dumps.
dump_everything() {
	ibsim-run opensm -F /dev/null -o -D 0x43 -f "$scratch/opensm.log" --dump_files_dir "$scratch" \
		"$@" >opensm.out 2>&1
	ibsim-run ibnetdiscover >plain.txt 2>&1
	for flag in f g p; do
		ibsim-run ibnetdiscover -$flag >"flag-$flag.txt" 2>&1
	done
	ibsim-run iblinkinfo >links.txt 2>&1
	ibsim-run iblinkinfo --line --additional >links-lines.txt 2>&1
	ibsim-run iblinkinfo --line --switches-only >links-switches.txt 2>&1
	ibsim-run dump_fts >fts.txt 2>&1
	ibsim-run dump_fts -n >fts-bare.txt 2>&1
	ibsim-run dump_fts -a >fts-all.txt 2>&1
}

ibsm-lab generate fattree3 4 --cut 1 --shuffle --agents >made.topo
start_ibsim made.topo
dump_everything --lmc 1
expected=$(verdict made.topo opensm-lfts.dump)
assert_json <(echo "$expected") '.switches == 20 and .hosts == 16 and .unreachable_host_pairs == 0'
for dump in plain.txt flag-{f,g,p}.txt links{,-lines,-switches}.txt opensm-subnet.lst; do
	assert_equal "$(verdict "$dump" fts.txt)" "$expected" "$dump"
done
for tables in fts-bare.txt fts-all.txt opensm.fdbs; do
	assert_equal "$(verdict plain.txt "$tables")" "$expected" "$tables"
done
mkdir ibroute
sed -n 's/^Switch.* lid \([0-9]*\) lmc.*/\1/p' plain.txt | while read -r lid; do
	ibsim-run ibroute "$lid" >"ibroute/$lid.txt" 2>&1
done
assert_equal "$(verdict made.topo ibroute)" "$expected" "a folder of ibroute's tables"
assert_equal "$(iconv -t UTF-16 plain.txt | verdict - <(sed 's/$/\r/' fts.txt))" "$expected" pipes

# ibdmchk crashes after its verdict.
ibsmctl route made.topo --out out >/dev/null
ibdmchk -s out/opensm-subnet.lst -f out/opensm.fdbs -m out/opensm.mcfdbs -c out/path-sl \
	-d out/sl2vl -a >ibdmchk.log 2>&1 || true
assert_contains ibdmchk.log 'Scanned:3080 paths'
assert_contains ibdmchk.log 'no credit loops found'
assert_lacks ibdmchk.log '^-E-'

# A net file has no GUIDs: ours must be those that ibsim makes up.
printf '%s\n' 'Switch 8 "s1"' '[1] "a"[1]' '[2] "s2"[2]' '' 'Switch 4 "s2"' '[1] "b"[2]' \
	'[2] "s1"[2]' '' 'Hca 2 "a"' '[1] "s1"[1]' '' 'Hca 2 "b"' '[2] "s2"[1]' >bare.net
start_ibsim bare.net
dump_everything
assert_status 0 ibsmctl verify bare.net fts.txt
assert_lacks stderr warning
