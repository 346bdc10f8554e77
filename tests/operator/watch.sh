#!/bin/bash
# Counters, events as they happen, metrics, hostile names and the bug report.
# shellcheck source=tests/operator/daemon.sh
. "${IBSM_SOURCE:?}/tests/operator/daemon.sh"
need curl promtool python3 perfquery

# total NODE PORT COUNTER, freshly read.
total() {
	ibsmctl top "$1" --interval 0.1 --json | jq ".[] | select(.at.port == $2).totals.$3"
}

device_counter() {
	perfquery "$(ibsmctl nodes "$1" --json | jq '.[0].lids[0]')" "$2" | sed -n "s/^$3:\.*//p"
}

counts_exactly() {
	# By default, the daemon only reads.
	assert_equal "$(total leaf01 3 LinkErrorRecoveryCounter)" 200
	assert_equal "$(device_counter leaf01 3 LinkErrorRecoveryCounter)" 200
	assert_status 0 ibsmctl doctor
	assert_contains stdout 'LinkErrorRecoveryCounter is 200'

	# With perfmgr_clear, which an explicit perfmgr implies, eight bits are followed past 255.
	printf 'perfmgr TRUE\nmetrics_address %s\n' "$port" >>ibsmd.conf
	ibsmctl reload
	for expected in 350 500 650; do
		ibsmctl top --interval 0.1 >/dev/null
		ibsm-lab fault errors leaf01 3 LinkErrorRecoveryCounter 150
		assert_equal "$(total leaf01 3 LinkErrorRecoveryCounter)" $expected
	done
	wait_for_line 5 follow.log 'port_errors .*LinkErrorRecoveryCounter.*"leaf01".* port 3.*"spine00"'
	assert_status 1 ibsmctl doctor
	assert_contains stdout 'LinkErrorRecoveryCounter has lately risen by 450'

	ibsm-lab fault errors leaf02 4 PortXmitData 100000000/s
	ibsmctl top --interval 1.1 --ports 1 --json >out.json
	assert_json out.json '.[0] | .at.name == "leaf02" and .at.port == 4 and .transmit_gbps > 0'
}

keeps_names_as_text() {
	local command guid
	guid=$(ibsmctl nodes node00002 --json | jq -r '.[0].guid')
	ibsm-lab fault describe node00002 $'<script>"\\ \e[2J\e]0;x\a\nforged \xc2\x9b2J\xe2\x80\xae'
	ibsm-lab fault errors leaf01 1 SymbolErrorCounter 99
	ibsmctl sweep
	ibsm-lab unlink leaf01 1
	ibsmctl sweep
	ibsm-lab relink leaf01 1
	ibsmctl sweep
	for command in nodes ports links 'routes leaf01' 'partitions 0x7fff' dump 'dump --routes' \
		events 'top leaf01 --interval 0.1' "path node00000 $guid" "diff $IBSM_STORY_DUMP"; do
		# shellcheck disable=SC2086 # its words
		ibsmctl $command >out
		assert_contains out '<script>'
		assert_lacks out $'[\e\a]|^forged|\xc2\x9b|\xe2\x80\xae'
		iconv -f UTF-8 -t UTF-8 out >/dev/null
	done
	assert_lacks ibsmd.log $'[\e\a]|^forged'
	assert_lacks follow.log $'[\e\a]|^forged'
	ibsmctl --complete ports '' >out
	assert_contains out '^leaf01$'
	assert_lacks out 'script'
	ibsmctl nodes --json | jq -e 'any(.name | startswith("<script>\"\\ ?[2J"))' >/dev/null
}

# http_status PATH [OPTION...]
http_status() {
	curl -s --noproxy '*' -o scraped -w '%{http_code}' "${@:2}" "http://127.0.0.1:$port$1"
}

serves_metrics() {
	local silent
	exec {silent}<>"/dev/tcp/127.0.0.1/$port"
	printf 'GET /met' >&"$silent"
	assert_equal "$(http_status /)" 404
	assert_equal "$(http_status /metrics -X DELETE)" 501
	assert_equal "$(http_status /metrics -H "Long: $(printf %09000d 0)")" 400
	assert_equal "$(http_status /metrics)" 200
	exec {silent}>&-
	promtool check metrics <scraped
	assert_contains scraped '^ibsm_hosts 8$'
	assert_contains scraped 'name="leaf01",counter="LinkErrorRecoveryCounter"} 650$'
	assert_contains scraped 'name="<script>\\"\\\\ '
	assert_contains /proc/net/tcp " 0100007F:$(printf %04X "$port") 00000000:0000 0A "

	local rules=$IBSM_SOURCE/docs/alerts.yml name
	promtool check rules "$rules"
	while read -r name; do
		assert_contains scraped "^${name}[ {]"
	done < <(grep -o 'ibsm_[a-z_]*' "$rules")
	while read -r name; do
		assert_contains "$IBSM_SOURCE/docs/monitoring.md" "\`${name}[\`{]"
	done < <(sed -n 's/^# TYPE ibsm_\([a-z_]*\).*/\1/p' scraped)
}

reports_without_keys() {
	ibsmctl bugreport report
	assert_json report/options.json '.m_key == "(hidden)" and .perfmgr == "TRUE"'
	assert_status 0 ibsmctl verify report/fabric.topo report/opensm.fdbs
	assert_status 1 grep -riE "5ec2e7|$((0x5ec2e7a1))|$((0x5ec2e7b2))|$((0x5ec2e7c3))" report
}

story() {
	port=$(free_port)
	printf 'm_key 0x5ec2e7a1\nsm_key 0x5ec2e7b2\nsa_key 0x5ec2e7c3\n' >ibsmd.conf
	ibsm-lab fault errors leaf01 3 LinkErrorRecoveryCounter 200
	start_daemon
	start follow ibsmctl events --follow
	counts_exactly
	keeps_names_as_text
	serves_metrics
	reports_without_keys
}

ibsm-lab generate fattree2 4 --speed QDR >tree.topo
tell_in_lab tree.topo --profile legacy
promtool test rules "$IBSM_SOURCE/tests/operator/alerts_test.yml"
