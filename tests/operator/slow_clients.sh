#!/bin/bash
# Clients that do not read their replies, on the control socket and on the metrics port.
# shellcheck source=tests/operator/daemon.sh
. "${IBSM_SOURCE:?}/tests/operator/daemon.sh"
need python3

has_read_counters() {
	[[ $(ibsmctl status --json | jq .counters.sweeps) != 0 ]]
}

story() {
	local port
	port=$(free_port)
	printf '%s\n' "metrics_address $port" 'perfmgr TRUE' >ibsmd.conf
	start_daemon
	wait_until 60 has_read_counters
	python3 "$IBSM_SOURCE/tests/operator/slow_clients.py" "$port"
}

ibsm-lab generate fattree2 36 >tree.topo
tell_in_lab tree.topo
