#!/bin/bash
# Virtual ports as the kernel's adapters: two that share a LID and require a GRH, and one with a LID.
# shellcheck source=tests/kernel/guest/scenario.sh
. "${IBSM_SOURCE:?}/tests/kernel/guest/scenario.sh"

first=0x0200000000000001 second=0x0200000000000002 third=0x0200000000000003
cat >functions <<END
0 add-vport node00003 $first shared-lid
0 add-vport node00007 $second shared-lid
0 add-vport node00005 $third
END

modprobe -a ib_umad rdma_ucm
start_lab 'fattree2 4' "node00000,$first,$second,$third" --script functions
make_hosts 0 1 2 3
set_partitions 'Default=0x7fff, ipoib: ALL=full;' "blue=0x10, ipoib: $first=full, $second=full;"

step bring-up
start_manager ibsmd 0 -P partitions --set virt_enabled=2
await are_active 0 1 2 3
assert_equal "$(guid 1)" "$first" 'the GUID of the first function'
await pings 1 10.0.0.3
await pings 1 10.0.0.4
await pings 3 10.0.0.3
await pings 0 10.0.0.2

step 'rdma_cm between the two that require a GRH'
start listener on_host 2 cm_probe listen 10.0.0.3
await grep listening listener.log
on_host 1 cm_probe connect 10.0.0.3
await grep established listener.log
on_host 1 cm_probe join 10.0.0.2 239.1.2.3

step 'a partition of functions, in which their hosts are not'
add_child 1 0x8010
add_child 2 0x8010
add_child 3 0x8010
await pings 1 10.1.0.3
fails pings 3 10.1.0.3

step 'a restart without the stored LIDs'
lid=$(port 3 lid)
start_pinging 1 10.0.0.4
kill_manager "$manager_pid"
rm -f ibsmd.0/lids.json*
start_manager ibsmd 0 -P partitions --set virt_enabled=2
await has_memberships 16
assert_no_ping_lost
await pings 1 10.1.0.3
assert_equal "$(port 3 lid)" "$lid" 'the LID of the third function'
assert_no_rule_broken
