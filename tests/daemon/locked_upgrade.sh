# shellcheck shell=bash
# A master and a standby with tenants are upgraded one at a time, in either order, and then taken
# back. IBSM_TEST_RELEASED names the build folder of release 0.1.0.
recipe='fattree2 4'
. "${IBSM_SOURCE:?}/tests/lab/inside.sh"
[[ -x ${IBSM_TEST_RELEASED-}/ibsmd ]] || skip 'IBSM_TEST_RELEASED names no build of 0.1.0'
. "$IBSM_SOURCE/tests/daemon/locking.sh"

old=$IBSM_TEST_RELEASED/ibsmd
pids=()

# replace NUMBER PROGRAM: manager 0 has the higher priority.
replace() {
	[[ -z ${pids[$1]-} ]] || stop "${pids[$1]}"
	[[ -z ${pids[1 - $1]-} ]] || wait_until 20 is_master $((1 - $1))
	start "ibsmd$1" ibsm-lab exec --at "node0000$1" -- "$2" -p $((9 - $1)) -P tenants.conf \
		--state-dir "state$1" --socket "socket$1"
	pids[$1]=$!
	wait_until 20 is_master 0
	[[ -z ${pids[1]-} ]] || wait_until 20 state_is node00001 STANDBY
}

is_master() {
	status_holds '.state == "master" and .subnet_up and .settled' --socket "socket$1"
}

for first in 0 1; do
	replace 0 "$old"
	replace 1 "$old"
	wait_until 20 protection_is 0
	rm -f state?/secret
	replace "$first" ibsmd
	wait_until 20 protection_is 0

	# Without the secret the second one still takes part, and the fabric stays unlocked.
	replace $((1 - first)) ibsmd
	wait_until 20 status_holds 'any(.problems[]; .kind == "fabric_unlocked")' --socket socket0
	wait_until 20 protection_is 0
	cp state0/secret state1/
	replace 1 ibsmd
	wait_until 20 protection_is 1
	replace 0 ibsmd
	protection_is 1
	assert_status 1 ibsm-lab probe node00004 node00006

	for number in 1 0; do
		stop "${pids[number]}"
	done
	pids=()
	# This release unlocks the fabric, and the old one starts afresh.
	ibsmd --once -P tenants.conf --state-dir state0 --set m_key=0 2>once.log
	rm -r state?
done
stats_hold '.rules_broken == 0'
