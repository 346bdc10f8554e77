#!/bin/bash
# A port of the daemon's host that waits for a manager on another fabric is a problem in the status.
# shellcheck source=tests/operator/daemon.sh
. "${IBSM_SOURCE:?}/tests/operator/daemon.sh"

has_problems() {
	[[ $(ibsmctl status --json | jq -c '[.problems[].kind]') == "$1" ]]
}

story() {
	start_daemon
	wait_until 30 has_problems '["unmanaged_port"]'
	assert_contains ibsmd.log 'port 2 \(0x0002c90300000012\)'
	ibsmd --once --guid 0x0002c90300000012 --config /dev/null --state-dir second
	wait_until 30 has_problems '[]'
}

cat >rails.topo <<'END'
Ca 2 "H-0002c90300000010" # "alpha HCA-1"
[1](2c90300000011) "H-0002c90300000020"[1] (2c90300000021)
[2](2c90300000012) "H-0002c90300000020"[2] (2c90300000022)

Ca 2 "H-0002c90300000020" # "beta HCA-1"
[1](2c90300000021) "H-0002c90300000010"[1] (2c90300000011)
[2](2c90300000022) "H-0002c90300000010"[2] (2c90300000012)
END
tell_in_lab rails.topo
