#!/bin/bash
# The folder state-0.1.0 is as that release left it, and must open whole in every later one.
# shellcheck disable=SC2034 # for inside.sh
recipe='fattree2 4' lab_options='--no-timing'
. "${IBSM_SOURCE:?}/tests/sa/inside.sh"
need jq ibstat

cp -r "$IBSM_SOURCE/tests/daemon/state-0.1.0" state
chmod -R u+w state
assert_status 2 ibsmd --config /dev/null --state-dir state --once
assert_contains stderr 'a partition file was in force'

echo 'Default=0x7fff, ipoib: ALL=limited, SELF=full;' >partitions.conf
start_ibsmd -P "$scratch/partitions.conf"
assert_lacks ibsmd.log 'damaged'
at 3 ibstat >port
assert_contains port 'Base lid: 77$'
assert_status 0 ibsmctl drain --json
assert_json stdout 'map(.at.name) == ["spine01"]'
ibsmctl events --kind subnet_up --json >events.json
assert_json events.json 'length > 1'
