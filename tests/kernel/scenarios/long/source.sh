#!/bin/bash
# "make install" in a git clone: by hand, as a service, and after a reboot.
# needs: systemd clone
# shellcheck source=tests/kernel/guest/scenario.sh
. "${IBSM_SOURCE:?}/tests/kernel/guest/scenario.sh"

start_lab 'fattree2 4' node00000,node00003,node00007
make_hosts 1 2

if (($(boots) == 0)); then
	step 'make install'
	make -C /rig/clone install >make.log 2>&1
	assert_equal "$(command -v ibsmd)" /usr/local/sbin/ibsmd

	step 'by hand, with no option'
	modprobe ib_umad
	start ibsmd ibsmd
	daemon=$!
	ibsmctl status --wait 120
	await pings 1 10.0.0.3
	stop "$daemon"

	step 'as a service'
	rm -r /usr/local/var
	stop_lab
	ip -all netns del
	start_lab 'fattree2 4' node00000,node00003,node00007
	make_hosts 1 2
	systemctl -q enable --now ibsmd
	are_active 0 1 2
	await pings 1 10.0.0.3
	reboot_guest
fi

step 'after a reboot'
await pings 1 10.0.0.3
ibsmctl status --wait 120
assert_equal "$(property NRestarts)" 0 restarts

step 'the template unit'
systemctl stop ibsmd
systemctl -q enable --now "ibsmd@$(guid 1)"
is_master 1 2
await pings 1 10.0.0.3
assert_no_rule_broken
