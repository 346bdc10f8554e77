# shellcheck shell=bash
# Locking beside OpenSM: a tenant's gains nothing, the operator's is never locked out, and a secret
# sm_key still lets the two know each other.
recipe='fattree2 4'
. "${IBSM_SOURCE:?}/tests/lab/inside.sh"
. "$IBSM_SOURCE/tests/daemon/locking.sh"
need opensm

# opensm_at NODE OPTION...
opensm_at() {
	rm -f opensm-own.log
	start opensm ibsm-lab exec --at "$1" -- opensm --config /dev/null -d2 \
		--log_file "$scratch/opensm-own.log" -P tenants.conf "${@:2}"
	opensm=$!
}

# The operator's OpenSM was there first.
opensm_at node00001 -p 5
wait_for_line 30 opensm-own.log 'SUBNET UP'
start ibsmd ibsmd -p 9 -P tenants.conf -F ibsmd.conf
ibsmd=$!
wait_until 30 status_holds '.subnet_up and any(.problems[]; .kind == "fabric_unlocked")'
wait_until 10 state_is node00001 STANDBY
protection_is 0
stop "$opensm"
wait_until 20 status_holds '.locked and .settled'
protection_is 1

# Stock diagnostics read, but find no key, and cannot write.
at_tenant ibnetdiscover >found.topo
assert_equal "$(grep -c '^Ca' found.topo)" 8 hosts
assert_status 0 at_tenant smpquery -K -D portinfo 0,1 0
assert_contains stdout '^Mkey:\.*0x0*$'
assert_status 0 at_tenant saquery --smkey 1 --show_keys PIR
assert_lacks stdout 'Mkey\.*0x0*[1-9a-f]'
at_tenant saquery --smkey 1 PKTR >tables 2>&1 || true
assert_lacks tables 0x7fff
at_tenant ibportstate -t 100 -D 0,1 2 disable >/dev/null 2>&1 || true
assert_status 0 ibsm-lab probe --pkey 0x8010 node00004 node00005

# A tenant's OpenSM stands by, whatever its priority.
opensm_at node00004 -p 15
wait_until 20 status_holds 'any(.problems[]; .kind == "manager_without_secret")'
wait_until 10 state_is node00004 STANDBY
ibsmctl sweep >/dev/null
state_is node00000 MASTER
assert_status 1 ibsm-lab probe node00004 node00006
stop "$opensm"

# The way back, and here with an sm_key that both have.
printf 'm_key 0\nsm_key 0x5ec2e7\n' >ibsmd.conf
ibsmctl reload >/dev/null
protection_is 0
opensm_at node00001 -p 15 --smkey 0x5ec2e7
wait_for_line 30 opensm-own.log 'SUBNET UP'
assert_lacks opensm-own.log 'ERR 2F18'
state_is node00000 STANDBY
stop "$opensm"

# Without that step, OpenSM gets the fabric when the leases have ended.
echo 'm_key_lease_period 1' >ibsmd.conf
ibsmctl reload >/dev/null
wait_until 30 status_holds '.locked and .subnet_up and .settled'
protection_is 1
stop "$ibsmd"
if [[ -n ${IBSM_TEST_LONG-} ]]; then
	opensm_at node00001 --sweep 1
	wait_until 100 protection_is 0
fi
