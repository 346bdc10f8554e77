#!/bin/bash
# From one file, OpenSM and ibsmd install the same congestion settings and answer the same paths
# through routers. Each gets a new lab, and the stock tools are the witnesses.
# shellcheck source=tests/support/scenario.sh
. "${IBSM_SOURCE:?}/tests/support/scenario.sh"
need opensm ibccquery saquery

switch=0x0002c90200000020 host=0x0002c90300000031

is_settled() {
	ibsmctl status --json 2>/dev/null | jq -e '.subnet_up and .settled' >/dev/null
}

lid_of() {
	saquery NR | awk -F '[.]+' -v guid="$1" '$1 ~ /lid/ { lid = $2 } $1 ~ /port_guid/ && $2 == guid { print lid }'
}

# record_path DGID: the managers number their LIDs differently, so those become GUIDs.
record_path() {
	echo "path to $1"
	{ saquery -p --sgid-to-dgid "fe80::2:c903:0:21-$1" 2>&1 || true; } |
		sed -E -e "s/dlid\.+$(lid_of 0x0002c90300000071)$/dlid of router 71/" \
			-e "s/dlid\.+$(lid_of 0x0002c90300000081)$/dlid of router 81/" -e '/slid\./d'
}

record() {
	local guid
	for guid in $switch 0x0002c90200000050; do
		ibccquery -G SwitchCongestionSetting "$guid"
	done
	for guid in $host 0x0002c90300000011; do
		ibccquery -G CACongestionSetting "$guid"
		ibccquery -G CongestionControlTable "$guid" 0
		ibccquery -G CongestionControlTable "$guid" 1
	done
	record_path fec0:0:0:2::1234
	record_path fec0:0:0:3:2:c903:0:31
	record_path fec0:0:0:4::1
	record_path fec0:0:0:5::1
}

case ${1-} in
opensm)
	export OSM_TMP_DIR=$scratch OSM_CACHE_DIR=$scratch
	start opensm opensm --config "$2" --log_file "$scratch/opensm-own.log" -d2
	wait_for_line 60 opensm-own.log 'SUBNET UP'
	record | sed 's/: Lid [0-9]*$//'
	exit
	;;
ibsmd)
	start ibsmd ibsmd --config "$2" --state-dir state --socket socket
	IBSM_SOCKET=socket wait_until 60 is_settled
	record | sed 's/: Lid [0-9]*$//'
	exit
	;;
esac

ibsm-lab generate fattree2 4 |
	sed -E -e 's/^caguid=(0x2c903000000[78]0)/rtguid=\1/' -e 's/^Ca(.*"H-0002c903000000[78]0")/Rt\1/' \
		-e 's/"H-(0002c903000000[78]0)"/"R-\1"/' >fabric.topo
cat >routes <<EOF
0xfec0000000000002 0x0002c90300000081
fec0000000000003 2c90300000071 # a host of this subnet has the same GUID
0xfec0000000000004 *
0xfec0000000000002 0x0002c90300000071
EOF
cat >site.conf <<EOF
prefix_routes_file $scratch/routes
congestion_control TRUE
cc_sw_cong_setting_control_map 0x1f
cc_sw_cong_setting_victim_mask 0x6
cc_sw_cong_setting_credit_mask 0x18
cc_sw_cong_setting_threshold 0x0d
cc_sw_cong_setting_packet_size 8
cc_sw_cong_setting_credit_starvation_threshold 0x03
cc_sw_cong_setting_credit_starvation_return_delay 2:777
cc_sw_cong_setting_marking_rate 513
cc_ca_cong_setting_port_control 0x0001
cc_ca_cong_setting_control_map 0x8005
cc_ca_cong_setting_ccti_timer 0 150
cc_ca_cong_setting_ccti_timer 15 40000
cc_ca_cong_setting_ccti_increase 0 1
cc_ca_cong_setting_ccti_increase 2 9
cc_ca_cong_setting_trigger_threshold 2 33
cc_ca_cong_setting_ccti_min 15 4
cc_cct $(for ((i = 0; i < 100; i++)); do echo "$((i % 4)):$((i * 160))"; done | paste -s -d ,)
EOF
ibsmctl config import site.conf >imported.conf 2>import.log
assert_lacks import.log .

run() {
	ibsm-lab run fabric.topo --no-timing --strict -- bash "$IBSM_SOURCE/tests/conf/like_opensm.sh" "$1" "$scratch/$2"
}

run opensm site.conf >expected
assert_contains expected '^Marking_Rate:\.+513$'
assert_contains expected '^CCTI_Timer:\.+40000$'
assert_contains expected '^CCTI_Limit:\.+99$'
assert_contains expected '^CCT_Multiplier:\.+15840$'
assert_equal "$(grep -o 'router ..' expected | paste -s -d ' ')" 'router 81 router 71 router 71'
assert_contains expected 'hop_flow_raw\.+0xFF$'
for file in site.conf imported.conf; do
	run ibsmd "$file" >actual
	diff -u expected actual
done
