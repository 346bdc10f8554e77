#!/bin/bash
# A tenant that is made by REST on a locked fabric, outlives a failover, and is revoked.
# shellcheck source=tests/kernel/guest/scenario.sh
. "${IBSM_SOURCE:?}/tests/kernel/guest/scenario.sh"

# start_with_api N PRIORITY: it serves on port 8000 + N.
start_with_api() {
	start_manager ibsmd "$1" -p "$2" -P partitions --set secret_file="$scratch/secret" \
		--set api_address=$((8000 + $1))
}

# at_manager N COMMAND...
at_manager() {
	ibsmctl --socket "ibsmd.$1.sock" "${@:2}"
}

# rest N METHOD PATH [BODY]
rest() {
	curl -sS --fail-with-body --noproxy '*' --user "cloud:$token" -X "$2" ${4+--data "$4"} \
		"http://127.0.0.1:$((8000 + $1))/ufmRest$3"
}

has_carrier() {
	prints LOWER_UP ip -n "h$1" link show "p$1"
}

milliseconds() {
	echo $((${EPOCHREALTIME/./} / 1000))
}

modprobe ib_umad
start_lab 'fattree2 4' node00000,node00003,node00007,node00005
make_hosts 1 2
set_partitions 'Default=0x7fff, ipoib: ALL=limited, SELF=full;'
start_with_api 0 9
master=$manager_pid
await at_manager 0 status
start_with_api 3 1
await at_manager 3 status
at_manager 0 status --json >status.json
assert_json status.json '.locked'
token=$(at_manager 0 api-token create cloud)
add_child 1 0x80a5
add_child 2 0x80a5
fails pings 1 10.1.0.3
# This also has the guest read curl from the disk, which is not to be timed.
prints 0x7fff rest 0 GET /resources/pkeys

step 'a partition is made by REST'
members=("$(guid 1)" "$(guid 2)")
began=$(milliseconds)
rest 0 POST /resources/pkeys "{\"pkey\": \"0xa5\", \"guids\": [\"${members[0]}\", \"${members[1]}\"]}"
echo "answered after $(($(milliseconds) - began)) ms"
until has_carrier 1 && has_carrier 2; do
	(($(milliseconds) - began < 30000)) || fail 'the hosts get no carrier'
done
pings 1 10.1.0.3
took=$(($(milliseconds) - began))
echo "from the call to the first ping's reply: $took ms on the guest's clock"
((took < 1000))
fails pings 1 10.0.0.3

step "a tenant's OpenSM gains nothing"
start_pinging 1 10.1.0.3
start_manager opensm 1 -p 15
await grep 'lacks the secret' ibsmd.0.log
await grep -i 'standby' opensm.1.log
is_master 0 1

step 'the master dies'
kill_manager "$master"
await is_master 3 1
await at_manager 3 status
assert_no_ping_lost
pings 1 10.1.0.3
fails pings 1 10.0.0.3

step 'the new master revokes a member, with the same token'
start_pinging 1 10.1.0.3
rest 3 DELETE "/resources/pkeys/0xa5/guids/${members[1]}"
await fails grep -qx 0x80a5 /sys/class/infiniband/vhca2/ports/1/pkeys/{0..7}
sleep 0.5
replies=$(grep -c 'bytes from' pings.log)
sleep 2
fails replies_are_over "$replies"
fails pings 1 10.1.0.3
at_manager 3 partition check
assert_no_rule_broken
