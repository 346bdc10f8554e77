#!/bin/bash
# The report of a running daemon, in a browser.
# shellcheck source=tests/support/scenario.sh
. "${IBSM_SOURCE:?}/tests/support/scenario.sh"
need chromium python3

ibsm-lab generate fattree2 8 --agents >tree.topo
cat >story.sh <<'EOF'
. "$IBSM_SOURCE/tests/support/scenario.sh"
export IBSM_SOCKET=$scratch/ibsmd.sock
start ibsmd ibsmd --state-dir state --set lmc=1
wait_until 60 ibsmctl status --wait 60 >/dev/null 2>&1
ibsm-lab fault degrade leaf06 5 1x
ibsmctl sweep
# The counters are of four bytes each: 80 Gb/s, and 16 Gb/s.
ibsm-lab fault errors leaf01 6 PortXmitData 2500000000/s
ibsm-lab fault errors node00009 1 PortXmitData 500000000/s
ibsmctl report >"$1/live.html"
ibsmctl ports node00013 --json >"$1/port.json"
EOF
ibsm-lab run --no-timing tree.topo -- bash story.sh "$scratch"
timeout 300 python3 -B "$IBSM_SOURCE/tests/picture/report_checks.py" live.html
