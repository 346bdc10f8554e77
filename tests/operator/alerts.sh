#!/bin/bash
# A real Prometheus scrapes the daemon, with the shipped rules and the dashboard's queries.
# shellcheck source=tests/operator/daemon.sh
. "${IBSM_SOURCE:?}/tests/operator/daemon.sh"
need curl prometheus python3

query() {
	curl -s --noproxy '*' "http://127.0.0.1:$web/api/v1/query" --data-urlencode "query=$1"
}

holds() {
	[[ $(query "$1" | jq '.data.result | length') -gt 0 ]]
}

await_alert() {
	wait_until 30 holds "ALERTS{alertname=\"$1\", alertstate=\"firing\"}"
}

assert_no_alert_so_far() {
	sleep 1.5
	assert_equal "$(query 'last_over_time(ALERTS{alertstate="firing"}[1h])' | jq -c .data.result)" '[]' alerts
}

start_prometheus() {
	# The rules as they are shipped, but waiting for a second instead of minutes.
	sed 's/ for: .*/ for: 1s/' "$IBSM_SOURCE/docs/alerts.yml" >rules.yml
	cat >prometheus.yml <<-END
		global: {scrape_interval: 250ms, evaluation_interval: 250ms}
		rule_files: [rules.yml]
		scrape_configs: [{job_name: ibsm, static_configs: [{targets: ["127.0.0.1:$metrics"]}]}]
	END
	start prometheus env -u LD_PRELOAD prometheus --config.file prometheus.yml \
		--storage.tsdb.path tsdb --web.listen-address "127.0.0.1:$web"
	wait_until 60 holds 'ibsm_port_errors_total{counter="SymbolErrorCounter"} == 0'
}

planned_work_is_quiet() {
	ibsmctl drain spine01 --reason 'new fan'
	ibsm-lab fault remove spine01
	wait_until 30 holds 'ibsm_switches == 11'
	wait_until 30 holds 'ibsm_findings{kind="switch_missing", severity="note"} == 1'
	ibsm-lab fault restore spine01
	wait_until 30 holds 'ibsm_switches == 12'
	ibsmctl undrain spine01
	assert_no_alert_so_far
	holds 'ibsm_events_total{kind="link_down"} == 8'
	assert_equal "$(ibsmctl events --warnings)" ""
}

faults_fire_alerts() {
	ibsm-lab fault degrade leaf03 6 1x
	await_alert IbsmLinkDegraded
	holds 'ibsm_port_info{name="leaf03", port="6", peer_name="spine01", link="1xEDR"}'
	holds 'ibsm_port_rate_bytes_per_second{name="leaf03", port="6"} == 25e9 / 8'

	ibsm-lab fault remove node00009
	await_alert IbsmHostLost
	holds 'ibsm_port_state{name="leaf02", port="2"} == 1'

	# One burst, of a counter that was 0.
	ibsm-lab fault errors leaf05 7 SymbolErrorCounter 40
	await_alert IbsmPortErrors
	holds 'increase(ibsm_port_errors_total{name="leaf05", port="7"}[1m]) > 0'

	ibsm-lab fault degrade leaf06 1 1xSDR
	await_alert IbsmIpoibFailing

	ibsm-lab fault remove spine02
	await_alert IbsmSwitchLost
}

dashboard_shows_data() {
	local expression count=0
	while read -r expression; do
		holds "${expression//\$instance/127.0.0.1:$metrics}" || fail "no data: $expression"
		count=$((count + 1))
	done < <(jq -r '.panels[].targets[].expr' "$IBSM_SOURCE/docs/grafana.json")
	((count > 10)) || fail "only $count queries were found"
}

story() {
	metrics=$(free_port) web=$(free_port)
	printf 'metrics_address %s\nperfmgr_sweep_time_s 1\n' "$metrics" >ibsmd.conf
	start_daemon
	start_prometheus
	planned_work_is_quiet
	faults_fire_alerts
	dashboard_shows_data
}

ibsm-lab generate fattree2 8 >tree.topo
tell_in_lab tree.topo --hosts ipv4
