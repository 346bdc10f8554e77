# For `promtool test rules`: the example alerts fire when they should, and only then.
rule_files: [../../docs/alerts.yml]
tests:
  - interval: 1m
    input_series:
      - {series: 'ibsm_state{instance="a",state="master"}', values: 1x9 0x9}
      - {series: 'ibsm_state{instance="b",state="master"}', values: 0x19}
      - {series: 'ibsm_deadlock_free{instance="a"}', values: 1x4 0x14}
      - {series: 'ibsm_deadlock_free{instance="b"}', values: 0x19}
      - {series: 'ibsm_reroutes_total{instance="a"}', values: 1x19}
      - {series: 'ibsm_reroutes_total{instance="b"}', values: 1x19}
    alert_rule_test:
      - {eval_time: 2m, alertname: IbsmCreditLoop}
      - {eval_time: 8m, alertname: IbsmNoMaster}
      - eval_time: 8m
        alertname: IbsmCreditLoop
        exp_alerts:
          - exp_labels: {severity: critical, instance: a}
            exp_annotations: {summary: The installed routes can deadlock}
      - eval_time: 15m
        alertname: IbsmNoMaster
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations: {summary: No ibsmd is master of this subnet}

  # A host that restarts, and one that stays away; errors at a port that is drained, and at another.
  - interval: 1m
    input_series:
      - {series: 'ibsm_findings{kind="host_missing",severity="warning"}', values: 0 1x8 0x5 1x20}
      - {series: 'ibsm_port_error_alarm{guid="1",port="1",name="a",counter="Symbol"}', values: 1x30}
      - {series: 'ibsm_port_error_alarm{guid="1",port="2",name="a",counter="Symbol"}', values: 1x30}
      - {series: 'ibsm_problem_info{guid="1",port="2",name="a",kind="port_errors"}', values: 1x30}
    alert_rule_test:
      - {eval_time: 9m, alertname: IbsmHostLost}
      - eval_time: 33m
        alertname: IbsmHostLost
        exp_alerts:
          - exp_labels: {severity: warning, kind: host_missing}
            exp_annotations: {summary: 1 hosts have left the fabric; see ibsmctl doctor}
      - eval_time: 1m
        alertname: IbsmPortErrors
        exp_alerts:
          - exp_labels: {severity: warning, guid: "1", port: "2", name: a, counter: Symbol}
            exp_annotations: {summary: Symbol is rising at a port 2}
