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
ibsmctl config import site.conf >imported.conf 2>import.log
assert_equal "$(options_of imported.conf)" "$(options_of site.conf)"
assert_json <(options_of imported.conf) '.qos and .lmc == 2 and (has("m_key") | not)'
assert_contains imported.conf '^m_key 0x1234$'
assert_lacks imported.conf scatter_ports
assert_status 0 ibsmctl config import site.conf --all
assert_contains stdout '^#.*scatter_ports'
assert_status 0 ibsmctl config import stock.conf
assert_lacks stderr .

# Nobody else can read the keys.
assert_equal "$(stat -c %a imported.conf)" 600
install -m 644 /dev/null written.conf
ibsmctl config import site.conf --output written.conf 2>import.log
assert_equal "$(stat -c %a written.conf)" 600
cmp written.conf imported.conf

# OpenSM starts on any value of any option.
for value in 0 1 8 010 255 99999 0xffffffffff -1 TRUE true banana '' '1 2' /no/such/file "$scratch"; do
	sed -E "/^partition_config_file/d; s|^([a-z0-9_]+) .*|\1 $value|" stock.conf >odd.conf
	assert_status 0 ibsmctl config import odd.conf --output imported.conf
	assert_status 0 ibsmctl config check imported.conf
done

# The result is what OpenSM makes of them.
{ cat stock.conf && printf '%s\n' 'lmc 9' 'sweep_interval 010' 'm_key 012345' 'sm_priority x' \
	'm_key_protection_level 7' 'no_partition_enforcement true' 'part_enforce none'; } >odd.conf
env -u OSM_TMP_DIR opensm -F odd.conf -c understood.conf >/dev/null
assert_status 0 ibsmctl config import odd.conf --output imported.conf
assert_equal "$(wc -l <stderr)" 7
assert_lacks stderr '12345|14e5'
assert_equal "$(options_of imported.conf)" "$(options_of understood.conf)"
assert_contains imported.conf '^m_key 0x14e5$'
assert_contains understood.conf '^m_key 0x0*14e5$'

echo tops >roots.conf
printf '%s\n' 'max_op_vls 8' 'root_guid_file roots.conf' 'routing_engine ftre,file,updn' 'qos TRUE' \
	'qos_sl2vl 0 1 2' 'qos_vlarb_low 0:300;1:4' 'partition_config_file absent' >odd.conf
assert_status 0 ibsmctl config import odd.conf --output imported.conf
assert_json <(options_of imported.conf) '.max_op_vls == 5 and .root_guid_file == null and
	.routing_engine == "updn" and .qos_sl2vl[:3] == [0, 1, 2] and .qos_vlarb_low[0].weight == 255'

# A partition file is never left out for a mistake.
echo 'red=0x10 : ALL=ful1 ;' >absent
assert_status 1 ibsmctl config import odd.conf
assert_contains stdout '^partition_config_file absent$'
assert_contains stderr 'will not start.*absent:1: '

# What turns a protection or a feature on is reported, and nothing else.
for line in 'babbling_port_policy TRUE' 'sa_etm_max_num_mcgs 9' 'hm_sw_noisy_action no_discover' \
	'master_sm_priority 14' 'mlnx_congestion_control 2' 'rtr_aguid_enable 1' 'future_guard_enabled 2'; do
	assert_status 0 ibsmctl config import - <<<"$line"
	assert_contains stderr "NOT SUPPORTED: ${line% *}"
done
assert_status 0 ibsmctl config import - < <(printf '%s\n' 'sa_etm_max_num_mcgs 0' 'cc_key_enable 0x0' \
	'hm_sw_noisy_action report' 'ar_mode 3' 'cc_max_outstanding_mads 9' 'force_log_flush TRUE' \
	'future_window_size 12')
assert_lacks stderr .
assert_status 0 ibsmctl config import - <<<'sm_priorty 14'
assert_contains stderr 'the nearest is sm_priority'

# What ibsmd has is carried over.
assert_status 0 ibsmctl config import - < <(printf '%s\n' 'perfmgr_redir FALSE' 'enable_subnet_lst TRUE' \
	'subnet_lst_file (null)' 'cc_key 0x1234')
assert_lacks stderr 'NOT SUPPORTED'
assert_contains stdout '^perfmgr_redir FALSE$'
assert_contains stdout '^cc_key 0x1234$'
assert_contains stdout '^subnet_lst_file /.*/log/ibsm/subnet.lst$'
echo '* router1' >routes
assert_status 0 ibsmctl config import - <<<'prefix_routes_file routes'
assert_contains stderr 'NOT SUPPORTED: prefix_routes_file: routes:1: '

ibsm-lab generate fattree2 4 >fabric.topo
printf 'qos-ulps\nsrp, target-port-guid 0x2c90300000010 : 1\nend-qos-ulps\n' >policy.conf
assert_status 0 ibsmctl config check -Y policy.conf --dump fabric.topo
assert_contains stderr "policy.conf:2: .* is a node's GUID"

printf '%s\n' 'routing_engine ar_ftree,dfsssp' 'virt_enabled 2' 'sharp_enabled 1' 'ar_mode 3' >nvidia.conf
assert_status 1 ibsmctl config check nvidia.conf
assert_status 0 ibsmctl config import nvidia.conf
assert_contains stderr 'nvidia.conf:1: NOT SUPPORTED.*adaptive routing'
assert_lacks stderr 'nvidia.conf:2:'
assert_contains stdout '^virt_enabled 2$'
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
