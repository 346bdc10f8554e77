#!/bin/bash
# Tenants can neither reach nor see each other, whatever `ibsmctl reload` and SIGHUP are given.
# shellcheck disable=SC2034 # for inside.sh
recipe='fattree2 4' lab_options='--no-timing --hosts ipv4'
. "${IBSM_SOURCE:?}/tests/sa/inside.sh"
need saquery

cat >good.conf <<END
Default=0x7fff, ipoib: ALL=limited, SELF=full;
Blue=0x1, ipoib, defmember=full: $(host_guid 1), $(host_guid 2);
Green=0x2, ipoib, defmember=full: $(host_guid 3), $(host_guid 4), 0xbad;
END
cp good.conf partitions.conf
start_ibsmd --Pconfig "$scratch/partitions.conf"
daemon=$!
assert_contains ibsmd.log 'partitions\.conf:3.*0x0*bad'
stranger_lid=$(at 3 ibstat | awk '/Base lid/ { print $3 }')

tenants_cannot_reach() {
	local pkey
	for pkey in 0xffff 0x8001 0x8002; do
		assert_status 1 ibsm-lab probe node00001 node00003 --pkey $pkey
		assert_status 1 ibsm-lab probe node00001 node00003 --pkey $pkey --forge
	done
}

tenants_are_apart() {
	tenants_cannot_reach
	ibsm-lab probe node00001 node00002 --pkey 0x8001 >/dev/null || fail "Blue is cut off"
	at 1 saquery NR >seen
	assert_contains seen node00002
	assert_lacks seen 'node0000[34]'
	at 1 saquery PR --dlid "$stranger_lid" >seen
	assert_lacks seen PathRecord
	at 1 saquery --smkey 1 MCMR >seen
	assert_contains seen 'ff12:401b:8001:'
	assert_lacks seen 'ff12:401b:8002:'
}

break_policy() {
	case $1 in
	typo) sed 's/defmember/defmenber/; s/ALL=limited/ALL=limted/' good.conf >partitions.conf ;;
	no_colon) sed 's/full: /full /' good.conf >partitions.conf ;;
	cut_short) head -c 70 good.conf >partitions.conf ;;
	empty) : >partitions.conf ;;
	comments) sed 's/^/# /' good.conf >partitions.conf ;;
	vanished) rm partitions.conf ;;
	esac
}

tenants_are_apart
for damage in typo no_colon cut_short empty comments vanished; do
	break_policy $damage
	tenants_are_apart
	assert_status 1 ibsmctl reload
	kill -HUP $daemon
	tenants_are_apart

	# A later event must not pick the broken file up either.
	ibsm-lab unlink node00003 1
	ibsm-lab relink node00003 1
	wait_until 30 ibsm-lab probe node00003 node00004 --pkey 0x8002 >/dev/null
	tenants_are_apart
	ibsmctl status >status.out || true
	assert_contains status.out 'partitions\.conf'

	cp good.conf partitions.conf
	assert_status 0 ibsmctl reload
done
tenants_are_apart

# Nor does a start open the fabric: with a bad file, with none, or with none and no state either.
stop $daemon
for damage in typo empty vanished; do
	break_policy $damage
	assert_status 2 ibsmd --config /dev/null --state-dir state --Pconfig partitions.conf --once
	assert_contains stderr 'partitions\.conf'
done
assert_status 2 ibsmd --config /dev/null --state-dir state --once
find state -type f ! -name secret -delete
echo '# none' >ibsmd.conf
start_ibsmd --config "$scratch/ibsmd.conf"
daemon=$!
tenants_cannot_reach

has_reloaded() {
	(($(grep -c 'was reloaded' ibsmd.log) > $1))
}

hang_up() {
	local reloads
	reloads=$(grep -c 'was reloaded' ibsmd.log || true)
	kill -HUP $daemon
	wait_until 30 has_reloaded "$reloads"
	assert_status 1 ibsmctl sweep
}

# That policy is held. Log rotation does not confirm it, with or without a new file.
for options in '# none' 'partition_config_file open.conf'; do
	echo 'Default=0x7fff, ipoib: ALL=full;' >open.conf
	echo "$options" >ibsmd.conf
	hang_up
	ibsmctl reload --unattended
	tenants_cannot_reach
	assert_status 1 ibsmctl status
	assert_contains stdout 'until .ibsmctl reload. confirms'
done
ibsmctl reload
assert_status 0 ibsm-lab probe node00001 node00003 --pkey 0xffff
