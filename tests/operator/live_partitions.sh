#!/bin/bash
# ibsmctl partition, judged by what packets the fabric carries.
# shellcheck source=tests/operator/daemon.sh
. "${IBSM_SOURCE:?}/tests/operator/daemon.sh"

# reach STATUS HOST HOST
reach() {
	assert_status "$1" ibsm-lab probe --pkey 0x8020 "node0000$2" "node0000$3"
}

creates_and_fills() {
	assert_status 0 ibsmctl partition create blue 0x20 --ipoib
	assert_status 0 ibsmctl partition create blue 0x20 --ipoib
	assert_status 0 ibsmctl partition add blue 'node[00002-00004]' --dry-run
	assert_contains stdout 'Gain access +"node00002'
	assert_contains stdout 'to each other'
	reach 1 2 3
	assert_status 0 ibsmctl partition add blue 'node[00002-00004]'
	reach 0 2 4
	ibsm-lab exec --at node00002 -- saquery -g >groups.txt
	assert_contains groups.txt 'ff12:401b:8020'
	reach 1 2 5
	assert_status 0 ibsmctl partition add 0x20 node00005,node00006 0x1234567812345678 --limited
	assert_contains stderr '0x1234567812345678'
	reach 0 2 5
	assert_status 1 ibsm-lab probe --pkey 0x20 node00005 node00006
	assert_status 0 ibsmctl partition remove blue node00005 --dry-run --json
	assert_json stdout '.groups | map([(.ports | length), .gains, .losses]) ==
		[[3, [], [1]], [1, [], []], [1, [], []]]'
	assert_status 0 ibsmctl partition check
	assert_contains stdout '0x1234567812345678'
}

refuses_mistakes() {
	local words
	for words in 'red 0x20' 'BLUE 0x21' 'storage 0x22' 'x 0x30' 'x 0x7fff' 'x 0' '12 0x22' 'a;b 0x22'; do
		# shellcheck disable=SC2086 # its words
		assert_status 1 ibsmctl partition create $words
	done
	assert_status 2 ibsmctl partition create x banana
	assert_status 1 ibsmctl partition add storage node00002
	assert_contains stderr 'only in the partition file'
	assert_status 2 ibsmctl partition add red node00002
	assert_status 2 ibsmctl partition add blue node00007 nobody
	reach 1 2 7
}

is_gone() {
	! ibsmctl nodes "$1" >/dev/null 2>&1
}

revokes() {
	ibsm-lab fault remove node00003
	wait_until 20 is_gone node00003
	assert_status 0 ibsmctl partition remove blue node00003
	ibsm-lab fault restore node00003
	wait_until 20 ibsm-lab probe node00000 node00003
	reach 1 2 3

	ibsm-lab fault mute node00004
	assert_status 1 ibsmctl partition remove blue node00004 --json
	assert_json stdout '.unapplied | map([.at.name, .reason]) == [["node00004 HCA-1", "not_answering"]]'
	reach 1 4 2
	ibsm-lab fault unmute node00004
	wait_until 60 ibsmctl partition check
}

story() {
	echo 'Default=0x7fff: ALL=limited, SELF=full; storage=0x30: SELF;' >partitions.conf
	printf 'transaction_timeout 50\npartition_config_file %s\n' "$PWD/partitions.conf" >ibsmd.conf
	start_daemon
	creates_and_fills
	refuses_mistakes
	revokes

	kill -KILL "$daemon"
	wait "$daemon" 2>/dev/null || :
	start_daemon
	reach 0 2 5
	assert_status 0 ibsmctl partition log --json
	assert_json stdout "map(.sequence) == [range(1; 7)] and all(.by == \"uid $EUID\")"

	echo 'Default=0x7fff: ALL=full;' >partitions.conf
	echo 'part_enforce off' >>ibsmd.conf
	assert_status 0 ibsmctl reload
	assert_status 1 ibsmctl partition check --json
	assert_json stdout '.faults | map(.reason) | unique == ["full_default_member", "not_filtering"]'

	assert_status 0 ibsmctl partition delete blue
	reach 1 2 5
	ibsmctl groups >groups.txt
	assert_lacks groups.txt 'ff12:401b:8020'
}

ibsm-lab generate fattree2 4 >tree.topo
tell_in_lab tree.topo
