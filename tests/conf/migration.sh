#!/bin/bash
# Configuration files of OpenSM and of NVIDIA's manager, checked and imported.
# shellcheck source=tests/support/scenario.sh
. "${IBSM_SOURCE:?}/tests/support/scenario.sh"
need opensm jq

options_of() {
	ibsmctl config check --json "$1" | jq -S '.options | del(.partition_config_file, .qos_policy_file)'
}

# Every key that OpenSM writes is known, and at its default draws no remark.
env -u OSM_TMP_DIR opensm -F /dev/null -c stock.conf >/dev/null
assert_status 0 ibsmctl config check stock.conf
assert_lacks stderr 'no effect'

# An import keeps every value.
sed -e 's/^lmc 0/lmc 2/' -e 's/^qos FALSE/qos true/' -e 's/^qos_sl2vl .*/qos_sl2vl 0,1,1/' \
	-e 's/^m_key 0x0*$/m_key 0x1234/' -e 's/^scatter_ports 0/scatter_ports 8/' stock.conf >site.conf
ibsmctl config import site.conf >imported.conf
assert_equal "$(options_of imported.conf)" "$(options_of site.conf)"
assert_json <(options_of imported.conf) '.qos and .lmc == 2 and (has("m_key") | not)'
assert_contains imported.conf '^m_key 0x1234$'
assert_contains imported.conf '^#.*scatter_ports'

printf '%s\n' 'routing_engine ar_ftree,dfsssp' 'virt_enabled 2' 'sharp_enabled 1' 'ar_mode 3' >nvidia.conf
assert_status 1 ibsmctl config check nvidia.conf
assert_status 0 ibsmctl config import nvidia.conf
assert_contains stderr 'nvidia.conf:1: NOT SUPPORTED.*adaptive routing'
assert_contains stderr 'nvidia.conf:2: NOT SUPPORTED.*virtual ports'
assert_lacks stderr SHARP
cp stdout imported.conf
assert_json <(options_of imported.conf) '.routing_engine == "dfsssp" and .routing_vls == 8'

echo 'log_file /var/log/opensm-rail2.log' >logging.conf
assert_status 0 ibsmctl config import logging.conf
assert_contains stdout '^log_file /.*/log/ibsm/opensm-rail2.log$'

for line in 'lmc banana' 'sm_priority 99' 'root_guid_file missing' 'routing_engine ftre'; do
	echo "$line" >bad.conf
	assert_status 1 ibsmctl config check bad.conf
	assert_contains stderr 'bad.conf:1: '
done
assert_contains stderr 'did you mean ftree'
assert_status 2 ibsmctl config check missing.conf

# The examples are valid with every option turned on.
sed -e 's/^#\([a-z]\)/\1/' -e "s|/etc/ibsm/|$IBSM_SOURCE/conf/|" "$IBSM_SOURCE/conf/ibsmd.conf" >example.conf
assert_status 0 ibsmctl config check example.conf
assert_contains stdout 'qos-policy.conf: ok'
assert_lacks stderr .
