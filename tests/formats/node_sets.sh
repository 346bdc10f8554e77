#!/bin/bash
# Commands take NODES as lists, patterns and Slurm host lists.
# shellcheck source=tests/support/scenario.sh
. "${IBSM_SOURCE:?}/tests/support/scenario.sh"
need jq

ibsm-lab generate rail 2 8 2 >fabric.topo
assert_status 0 ibsmctl nodes --dump fabric.topo --json 'node000[01-03,12]*' u00-rail0,u01-rail1
assert_json stdout 'length == 10 and ([.[].name | select(test("node00012"))] | length == 2)'
assert_status 0 ibsmctl links --dump fabric.topo --json 'node000[14-17]'
assert_json stdout 'length == 4'
assert_contains stderr 'lacks 2 of the nodes listed, among them "node00016"'
assert_status 2 ibsmctl ports --dump fabric.topo node00001 nosuch
assert_status 1 ibsmctl whatif --dump fabric.topo --json node00001 'node0000[2-3]'
assert_json stdout '.hosts_lost | length == 6'
