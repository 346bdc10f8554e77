#!/bin/bash
# An upgrade from the first release keeps LIDs, drains and groups, and loses no ping.
# needs: systemd released
# shellcheck source=tests/kernel/guest/scenario.sh
. "${IBSM_SOURCE:?}/tests/kernel/guest/scenario.sh"

lid_of() {
	ibnetdiscover -C vhca1 -p | awk -v name="'$1" '$1 == "CA" && $13 == name { print $2 }'
}

has_lid() {
	prints '^[1-9]' lid_of "$1"
}

lids() {
	ibnetdiscover -C vhca1 -p | awk '{ print $4, $2 }' | sort -u
}

# Whether the first leaf sends the first spine nothing but the spine's own traffic.
is_spine_idle() {
	local lid facing
	read -r lid facing < <(ibnetdiscover -C vhca1 -p | awk "/'leaf00.* - 'spine00/ { print \$2, \$3 }")
	(($(ibroute -C vhca1 -n "$lid" | awk -v port="$facing" '/^0x/ && $2 + 0 == port' | wc -l) == 1))
}

step 'the first release'
start_lab 'fattree2 4' node00000,node00003,node00007
make_hosts 0 1 2
dpkg -i /rig/released.deb >dpkg.log
prints 0.1.0 ibsmd --version
# Its unit cannot start without these, so whoever runs it has made them.
mkdir /var/lib/ibsm /var/log/ibsm /run/ibsm
systemctl -q enable --now ibsmd
await pings 1 10.0.0.3
await has_memberships 12
fails is_spine_idle
ibsmctl drain spine00
is_spine_idle

# Only the stored state knows the LID of a host that is off. A new one would fill the lower gap.
absent_lid=$(lid_of node00005)
ibsm-lab fault remove node00002
ibsm-lab fault remove node00005
ibsmctl sweep
lids >lids.before
memberships >groups.before

step upgrading
old_pid=$(property MainPID)
start_pinging 1 10.0.0.3
dpkg -i /rig/ibsm.deb >dpkg.log
[[ $(property MainPID) != "$old_pid" ]]
ibsmctl status --wait 60 --json >status.json
assert_json status.json '.version != "0.1.0" and .subnet_up and .drains == 1 and .problems == []'
assert_no_ping_lost
lids | diff lids.before -
memberships | diff groups.before -
await pings 1 10.0.0.1

step 'what only the stored state knew'
ibsmctl rebalance
is_spine_idle
ibsm-lab fault restore node00005
await has_lid node00005
assert_equal "$(lid_of node00005)" "$absent_lid" 'the LID of a host that was off'
assert_no_rule_broken
