#!/bin/bash
# The service in its sandbox: reloads, optional services, a driver reload, crashes and the watchdog.
# needs: systemd
# shellcheck source=tests/kernel/guest/scenario.sh
. "${IBSM_SOURCE:?}/tests/kernel/guest/scenario.sh"

conf=/etc/ibsm/ibsmd.conf
up='master; the subnet is up$'

has_priority() {
	prints "priority $1 " sminfo -C vhca1
}

as_operator() {
	setpriv --reuid 1000 --regid 1000 --init-groups "$@"
}

# behind_device_filter [OPTION...]
behind_device_filter() {
	systemd-run -q --wait -p DevicePolicy=closed "$@" smpquery -C vhca0 -D nodeinfo 0
}

# Between two starts the main process is 0.
is_replaced() {
	fails prints "^(0|$pid)\$" property MainPID && has_status "$up"
}

has_problem() {
	prints "$1" ibsmctl status
}

step 'without an adapter'
dpkg -i /rig/ibsm.deb >dpkg.log
systemctl -q enable --now ibsmd
has_status "waiting for the port: .*adapter's driver"
pid=$(property MainPID)
assert_contains "/proc/$pid/status" '^CapEff:\s0+$'
assert_contains "/proc/$pid/status" '^Seccomp:\s2$'

step 'the adapters appear'
start_lab 'fattree2 4' node00000,node00003,node00007
make_hosts 1 2
await has_status "$up"
await pings 1 10.0.0.3
fails behind_device_filter
behind_device_filter -p 'DeviceAllow=char-infiniband_mad rw'
as_operator ibsmctl status
fails as_operator ibsmctl sweep

step 'files that are new since the start'
echo 'sm_priority 7' >$conf
mkdir /etc/opensm
echo 'Default=0x7fff, ipoib: ALL=full; blue=0x10: ALL=full;' >/etc/opensm/partitions.conf
systemctl reload ibsmd
await has_priority 7
await port_has 1 pkeys/1 0x8010
rm $conf
assert_status 1 ibsmctl reload
has_priority 7

step 'optional services'
printf '%s\n' 'sm_priority 9' 'perfmgr TRUE' 'control_group ibadmin' \
	'log_file /var/log/ibsm/ibsmd.log' 'metrics_address 10.0.0.1:9315' >$conf
ibsmctl reload
has_priority 9
as_operator ibsmctl sweep
systemctl reload ibsmd
await grep reloaded /var/log/ibsm/ibsmd.log
assert_equal "$(property MainPID)" "$pid"
# The address is on IPoIB, so it cannot exist before the subnet.
systemctl restart ibsmd
await has_problem 'metrics_address: cannot listen'
ip addr add 10.0.0.1/24 dev ib0
ip link set ib0 up
await prints 'ibsm_subnet_up 1' on_host 1 busybox wget -qO- http://10.0.0.1:9315/metrics
await has_problem 'Problems +none'

step 'a log that the sandbox forbids'
echo 'log_file /var/log/ibsmd.log' >$conf
systemctl restart ibsmd
has_status "$up"
await has_problem 'Read-only file system; the service may write to /var/log/ibsm'

step 'a bad file'
echo 'lmc banana' >$conf
fails systemctl reload ibsmd
await has_status '.*the last reload was refused'
fails systemctl restart ibsmd
await prints 'ibsmd.conf:1' journalctl -q -u ibsmd -p err
echo 'sm_priority 9' >$conf
await has_status "$up"

step 'the driver is reloaded'
pid=$(property MainPID)
ibsm-lab fault reset-device node00000
await prints 'device was removed' journalctl -q -u ibsmd
await are_active 0
await has_status "$up"
await pings 1 10.0.0.3
assert_equal "$(property MainPID)" "$pid"

step 'a second unit on the same port'
systemctl start "ibsmd@$(guid 0)"
has_status 'waiting for the port: .*another subnet manager' "ibsmd@$(guid 0)"
systemctl stop "ibsmd@$(guid 0)"

step SIGKILL
kill -KILL "$pid"
await is_replaced

step 'the watchdog is fed for longer than its period, and then starved'
pid=$(property MainPID)
sleep 62
assert_equal "$(property MainPID)" "$pid"
kill -STOP "$pid"
sleep 55
await is_replaced

step stopping
systemctl stop ibsmd
assert_equal "$(property Result)" success
assert_equal $(($(port 0 cap_mask) & 2)) 0 IsSM

step 'a host without a link'
for node in node00000 node00003 node00007; do
	ibsm-lab unlink $node 1
done
started=$SECONDS
systemctl start ibsmd "ibsmd@$(guid 0)"
((SECONDS - started < 20)) || fail 'the start waited for a link'
has_status 'waiting for the port: no port has a link'
has_status 'waiting for a link' "ibsmd@$(guid 0)"
