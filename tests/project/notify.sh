#!/bin/bash
# ibsmd keeps its side of Type=notify, WatchdogSec= and ExecReload=, with and without its port.
# shellcheck disable=SC2034 # for inside.sh
recipe='fattree2 4' lab_options='--no-timing'
. "${IBSM_SOURCE:?}/tests/lab/inside.sh"
need python3

# has_heard COUNT LINE
has_heard() {
	(($(grep -cxE -- "$2" heard.log) >= $1))
}

# serve NAME OPTION...: starts ibsmd as systemd would, and leaves its id in $daemon.
serve() {
	start heard python3 -uc 'import socket, sys
listener = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)
listener.bind(sys.argv[1])
while True:
    print(listener.recv(4096).decode())' "$1"
	listener=$!
	wait_until 30 test -S "$1"
	start ibsmd env NOTIFY_SOCKET="$scratch/$1" WATCHDOG_USEC=200000 \
		ibsmd --config ibsmd.conf --state-dir state --socket socket "${@:2}"
	daemon=$!
	wait_until 30 has_heard 1 READY=1
	wait_until 30 has_heard 3 WATCHDOG=1
}

end_service() {
	stop "$daemon"
	assert_equal "$stop_status" 0 "the exit status after SIGTERM"
	stop "$listener"
}

has_priority() {
	sminfo | grep -q "priority $1 "
}

echo 'sm_priority 3' >ibsmd.conf
serve with-port
# Mounts over the fabric are ordered after this service.
stats_hold '.inactive_ports == 0' || fail 'ready before the subnet is up'
wait_until 30 has_heard 1 'STATUS=.+'
echo 'sm_priority 9' >ibsmd.conf
kill -HUP "$daemon"
wait_until 30 has_heard 1 RELOADING=1
wait_until 30 has_heard 2 READY=1
wait_until 30 has_priority 9

# A refused file must not leave the unit reloading for ever.
echo 'sm_priority banana' >ibsmd.conf
kill -HUP "$daemon"
wait_until 30 has_heard 3 READY=1
has_priority 9
end_service

# Neither the boot nor the watchdog may hang on a port that is missing.
: >ibsmd.conf
serve without-port --guid 0x1234
end_service
