#!/bin/bash
# The Debian package on a machine where nothing is prepared: both units, a reboot, a mount that waits
# for the subnet, a reinstallation and the removal.
# needs: systemd
# shellcheck source=tests/kernel/guest/scenario.sh
. "${IBSM_SOURCE:?}/tests/kernel/guest/scenario.sh"

# The GUID of the fourth host, which is vhca1.
rail=0x0002c90300000041

start_fabric() {
	start_lab 'fattree2 4' node00000,node00003,node00007
	make_hosts 1 2
}

# A mount that counts as remote, and that can succeed only if its port is Active.
add_mount() {
	cat >/etc/systemd/system/mnt.mount <<-END
		[Mount]
		What=/sys/class/infiniband/vhca0/ports/1
		Where=/mnt
		Options=bind,_netdev
		[Install]
		WantedBy=multi-user.target
	END
	cat >/etc/systemd/system/mounted.service <<-END
		[Unit]
		After=mnt.mount
		[Service]
		ExecStart=cp /mnt/state /run/state-when-mounted
		[Install]
		WantedBy=multi-user.target
	END
	systemctl -q enable mnt.mount mounted ibsmd-wait-online
}

first_boot() {
	step installing
	start_fabric
	dpkg -i /rig/ibsm.deb >dpkg.log
	fails systemctl is-enabled ibsmd
	fails systemctl is-active ibsmd
	fails test -e /sys/module/ib_umad

	step 'the plain unit'
	systemctl -q enable --now ibsmd
	are_active 0 1 2
	await pings 1 10.0.0.3
	ibsmctl status

	step 'a configuration that is made after the start'
	echo 'sm_priority 7' >/etc/ibsm/ibsmd.conf
	systemctl reload ibsmd
	await prints 'priority 7' sminfo -C vhca1

	step 'the template unit, as a standby'
	assert_equal "$(guid 1)" "$rail"
	echo 'sm_priority 3' >"/etc/ibsm/$rail.conf"
	systemctl -q enable --now "ibsmd@$rail"
	has_status standby "ibsmd@$rail"
	add_mount
	reboot_guest
}

second_boot() {
	step 'after a reboot, the adapters come late'
	has_status 'waiting for the port: this machine has no InfiniBand port'
	await has_status 'waiting for the port' "ibsmd@$rail"
	assert_equal "$(property ActiveState mnt.mount)" inactive
	start_fabric
	await pings 1 10.0.0.3
	await grep ACTIVE /run/state-when-mounted
	await is_master 0 2
	assert_equal "$(property NRestarts) $(property NRestarts "ibsmd@$rail")" '0 0' restarts

	step 'the template unit, as master'
	systemctl stop ibsmd
	await has_status 'master; the subnet is up' "ibsmd@$rail"
	await is_master 1 2
	await pings 1 10.0.0.3
	systemctl -q is-active mnt.mount

	step 'reinstalling restarts what runs, and removing stops it'
	local before waited
	waited=$(property InvocationID ibsmd-wait-online)
	before=$(property MainPID "ibsmd@$rail")
	dpkg -i /rig/ibsm.deb >dpkg.log
	has_status 'master; the subnet is up' "ibsmd@$rail"
	[[ $(property MainPID "ibsmd@$rail") != "$before" ]]
	assert_equal "$(property InvocationID ibsmd-wait-online)" "$waited" "the waiting unit's run"
	fails systemctl is-active ibsmd
	dpkg -r ibsm >dpkg.log
	fails pgrep ibsmd
	assert_no_rule_broken
}

if (($(boots) == 0)); then first_boot; else second_boot; fi
