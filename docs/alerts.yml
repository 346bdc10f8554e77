# Example Prometheus alert rules for ibsmd. Scrape every daemon in a job named ibsm, and give the
# daemons of one subnet the same "fabric" label.
# What is drained, disabled or acknowledged fires none of them.
groups:
  - name: ibsm
    rules:
      - alert: IbsmDaemonDown
        expr: up{job="ibsm"} == 0
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: "ibsmd on {{ $labels.instance }} does not answer"

      - alert: IbsmNoMaster
        expr: sum by (fabric) (ibsm_state{state="master"}) == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: No ibsmd is master of this subnet

      - alert: IbsmUnhealthy
        expr: ibsm_healthy == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "ibsmd on {{ $labels.instance }} is not healthy; see ibsmctl status"

      - alert: IbsmCreditLoop
        expr: ibsm_deadlock_free == 0 and ibsm_reroutes_total > 0 and ignoring (state) ibsm_state{state="master"} == 1
        labels: {severity: critical}
        annotations:
          summary: The installed routes can deadlock

      - alert: IbsmProblems
        expr: ibsm_problems > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "ibsmd has {{ $value }} problems; see ibsmctl doctor"

      - alert: IbsmSwitchLost
        expr: ibsm_findings{kind="switch_missing", severity="warning"} > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value }} switches have left the fabric; see ibsmctl doctor"

      # Long enough for a restart.
      - alert: IbsmHostLost
        expr: ibsm_findings{kind="host_missing", severity="warning"} > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value }} hosts have left the fabric; see ibsmctl doctor"

      - alert: IbsmLinkDegraded
        expr: ibsm_findings{kind=~"slow_link|narrow_link", severity="warning"} > 0
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value }} links run below their rate ({{ $labels.kind }}); see ibsmctl doctor"

      - alert: IbsmIpoibFailing
        expr: ibsm_findings{kind="ipoib_failing", severity="warning"} > 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $value }} hosts cannot join IPoIB; see ibsmctl doctor"

      - alert: IbsmLinksUnstable
        expr: increase(ibsm_warnings_total{kind="link_down"}[15m]) > 20
        labels: {severity: warning}
        annotations:
          summary: Links keep falling; see ibsmctl events --kind link

      - alert: IbsmPortErrors
        expr: ibsm_port_error_alarm == 1 and on (instance, guid, port) ibsm_problem_info{kind="port_errors"}
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.counter }} is rising at {{ $labels.name }} port {{ $labels.port }}"

      - alert: IbsmRoutesUnbalanced
        expr: ibsm_max_link_load > 1.5 * (ibsm_best_link_load > 0)
        for: 6h
        labels: {severity: info}
        annotations:
          summary: ibsmctl rebalance would relieve the busiest link by a third or more
