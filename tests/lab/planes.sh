# A multi-plane adapter has no device for SMPs until one is added, and then a port for each plane.
# shellcheck disable=SC2034 # for inside.sh
recipe='fattree2 4' lab_options='--profile xdr'
. "${IBSM_SOURCE:?}/tests/lab/inside.sh"
need ibstat

ibsm-lab fault quirk no-smi-device node00000
assert_equal "$(ibstat -l)" lab0
start ibsmd ibsmd --config /dev/null --state-dir state --socket socket
wait_for_line 10 ibsmd.log 'lab0 port 1 cannot send SMPs.*rdma dev add smi0 type SMI parent lab0'

ibsm-lab fault no-quirk no-smi-device node00000
ibstat smi0 >planes
assert_contains planes 'Number of ports: 4'
wait_for_line 10 ibsmd.log 'using smi0 port 1'
wait_until 30 stats_hold '.inactive_ports == 0'
stats_hold '.rules_broken == 0'
