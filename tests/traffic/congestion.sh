#!/bin/bash
# With the example settings, congestion control frees a flow that shares cables with an incast.
# docs/congestion.md has these figures.
# shellcheck disable=SC2034 # for inside.sh
recipe='fattree2 8' lab_options='--no-timing'
. "${IBSM_SOURCE:?}/tests/lab/inside.sh"
need jq

# Hosts 3 to 8 send to host 31. The victim shares an uplink with host 3, and sends to another leaf.
simulate() {
	ibsm-lab traffic --json --operation write --payload 64K --load 1 "$@" \
		--class name=incast,pattern=incast,to=node00031,from="$(seq -f node%05g -s , 3 8)" \
		--class name=victim,pattern=incast,to=node00027,from=node00000 >run.json
	[[ -z ${IBSM_TEST_VERBOSE-} ]] || jq -c '[.marked_packets, (.classes[] | .throughput_gbps)]' run.json
}

ibsmd --once --config /dev/null 2>ibsmd.log
assert_status 2 ibsm-lab traffic --congestion-control yes
assert_contains stderr 'needs a lab whose switches mark packets'

ibsmd --once --config "$IBSM_SOURCE/conf/congestion.conf" 2>ibsmd.log
simulate --congestion-control no --duration 2ms
assert_json run.json '.marked_packets == null and .classes[0].throughput_gbps > 95 and .classes[1].throughput_gbps < 35'
simulate
assert_json run.json '.marked_packets > 0 and .classes[0].throughput_gbps > 90 and .classes[1].throughput_gbps > 60'

# A least index needs no marks. With entry 12, which is 2:12, each packet is followed by the time of three.
ibsmd --once --config "$IBSM_SOURCE/conf/congestion.conf" --set 'cc_ca_cong_setting_ccti_min=0 12' 2>ibsmd.log
for service in rc ud; do
	ibsm-lab traffic --json --pattern shift --load 1 --service $service --duration 200us >run.json
	assert_json run.json '.marked_packets == 0 and (.accepted_load * 100 | round) == 25'
done

# Packets below the packet size are never marked.
ibsmd --once --config "$IBSM_SOURCE/conf/congestion.conf" --set cc_sw_cong_setting_packet_size=255 2>ibsmd.log
simulate --duration 1ms
assert_json run.json '.marked_packets == 0 and .classes[1].throughput_gbps < 35'
