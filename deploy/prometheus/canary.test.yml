# promtool test rules canary.test.yml
# v2 runs on one process beside fifty of v1, whose series are given as their sum.
rule_files:
  - recording-rules.yml
  - alerting-rules.yml
evaluation_interval: 1m

tests:
  - name: more 401s, none at all, and requests that clients give up on fire, but not the same shares or a few requests
    interval: 1m
    input_series:
      - series: loopscope_lag_seconds_bucket{job="pods", service="sso", version="v1", le="+Inf"}
        values: 0+3000x20
      - series: loopscope_lag_seconds_bucket{job="pods", service="sso", version="v2", le="+Inf"}
        values: 0+60x20
      - series: loopscope_route_requests_total{job="pods", service="sso", version="v1", route="GET /locked"}
        values: 0+60000x20
      - series: loopscope_route_statuses_total{job="pods", service="sso", version="v1", route="GET /locked", status="200"}
        values: 0+58800x20
      - series: loopscope_route_statuses_total{job="pods", service="sso", version="v1", route="GET /locked", status="401"}
        values: 0+1200x20
      - series: loopscope_route_requests_total{job="pods", service="sso", version="v1", route="GET /open"}
        values: 0+60000x20
      - series: loopscope_route_statuses_total{job="pods", service="sso", version="v1", route="GET /open", status="200"}
        values: 0+58800x20
      - series: loopscope_route_statuses_total{job="pods", service="sso", version="v1", route="GET /open", status="401"}
        values: 0+1200x20
      - series: loopscope_route_requests_total{job="pods", service="sso", version="v1", route="GET /hangs"}
        values: 0+60000x20
      - series: loopscope_route_statuses_total{job="pods", service="sso", version="v1", route="GET /hangs", status="200"}
        values: 0+58800x20
      - series: loopscope_route_statuses_total{job="pods", service="sso", version="v1", route="GET /hangs", status="401"}
        values: 0+1200x20
      - series: loopscope_route_requests_total{job="pods", service="sso", version="v1", route="GET /same"}
        values: 0+60000x20
      - series: loopscope_route_statuses_total{job="pods", service="sso", version="v1", route="GET /same", status="200"}
        values: 0+58800x20
      - series: loopscope_route_statuses_total{job="pods", service="sso", version="v1", route="GET /same", status="401"}
        values: 0+1200x20
      - series: loopscope_route_requests_total{job="pods", service="sso", version="v1", route="GET /few"}
        values: 0+60000x20
      - series: loopscope_route_statuses_total{job="pods", service="sso", version="v1", route="GET /few", status="200"}
        values: 0+58800x20
      - series: loopscope_route_statuses_total{job="pods", service="sso", version="v1", route="GET /few", status="401"}
        values: 0+1200x20
      - series: loopscope_route_requests_total{job="pods", service="sso", version="v2", route="GET /locked"}
        values: 0+1200x20
      - series: loopscope_route_statuses_total{job="pods", service="sso", version="v2", route="GET /locked", status="200"}
        values: 0+1128x20
      - series: loopscope_route_statuses_total{job="pods", service="sso", version="v2", route="GET /locked", status="401"}
        values: 0+72x20
      - series: loopscope_route_requests_total{job="pods", service="sso", version="v2", route="GET /open"}
        values: 0+1200x20
      - series: loopscope_route_statuses_total{job="pods", service="sso", version="v2", route="GET /open", status="200"}
        values: 0+1200x20
      - series: loopscope_route_requests_total{job="pods", service="sso", version="v2", route="GET /hangs"}
        values: 0+1200x20
      - series: loopscope_route_statuses_total{job="pods", service="sso", version="v2", route="GET /hangs", status="200"}
        values: 0+1131x20
      - series: loopscope_route_statuses_total{job="pods", service="sso", version="v2", route="GET /hangs", status="401"}
        values: 0+24x20
      - series: loopscope_route_statuses_total{job="pods", service="sso", version="v2", route="GET /hangs", status="none"}
        values: 0+45x20
      - series: loopscope_route_requests_total{job="pods", service="sso", version="v2", route="GET /same"}
        values: 0+1200x20
      - series: loopscope_route_statuses_total{job="pods", service="sso", version="v2", route="GET /same", status="200"}
        values: 0+1170x20
      - series: loopscope_route_statuses_total{job="pods", service="sso", version="v2", route="GET /same", status="401"}
        values: 0+30x20
      - series: loopscope_route_requests_total{job="pods", service="sso", version="v2", route="GET /few"}
        values: 0+80x20
      - series: loopscope_route_statuses_total{job="pods", service="sso", version="v2", route="GET /few", status="200"}
        values: 0+77x20
      - series: loopscope_route_statuses_total{job="pods", service="sso", version="v2", route="GET /few", status="401"}
        values: 0+3x20
    alert_rule_test:
      - { eval_time: 5m, alertname: LoopscopeCanaryStatuses }
      - eval_time: 8m
        alertname: LoopscopeCanaryStatuses
        exp_alerts:
          - exp_labels: { severity: warning, job: pods, service: sso, version: v2, route: GET /locked, status: "401" }
            exp_annotations:
              runbook_url: node_modules/loopscope/docs/diagnosis.md#a-new-version-is-worse
              summary: Version v2 of sso ends 4% more of GET /locked with status 401 than the other versions do.
          - exp_labels: { severity: warning, job: pods, service: sso, version: v2, route: GET /open, status: "200" }
            exp_annotations:
              runbook_url: node_modules/loopscope/docs/diagnosis.md#a-new-version-is-worse
              summary: Version v2 of sso ends 2% more of GET /open with status 200 than the other versions do.
          - exp_labels: { severity: warning, job: pods, service: sso, version: v2, route: GET /hangs, status: "none" }
            exp_annotations:
              runbook_url: node_modules/loopscope/docs/diagnosis.md#a-new-version-is-worse
              summary: Version v2 of sso ends 3.75% more of GET /hangs with status none than the other versions do.
      - { eval_time: 8m, alertname: LoopscopeFailingRoute }

  - name: unanswered requests fire, also when none ends, but not the share that the others have too
    interval: 1m
    input_series:
      - series: loopscope_lag_seconds_bucket{job="pods", service="sso", version="v1", le="+Inf"}
        values: 0+3000x20
      - series: loopscope_lag_seconds_bucket{job="pods", service="sso", version="v2", le="+Inf"}
        values: 0+60x20
      - series: loopscope_route_requests_total{job="pods", service="sso", version="v1", route="GET /some"}
        values: 0+60000x20
      - series: loopscope_route_unanswered_requests{job="pods", service="sso", version="v1", route="GET /some"}
        values: 0x20
      - series: loopscope_route_requests_total{job="pods", service="sso", version="v2", route="GET /some"}
        values: 0+1155x20
      - series: loopscope_route_unanswered_requests{job="pods", service="sso", version="v2", route="GET /some"}
        values: 22x20
      - series: loopscope_route_requests_total{job="pods", service="sso", version="v1", route="GET /all"}
        values: 0+60000x20
      - series: loopscope_route_unanswered_requests{job="pods", service="sso", version="v1", route="GET /all"}
        values: 3x20
      - series: loopscope_route_requests_total{job="pods", service="sso", version="v2", route="GET /all"}
        values: 0+0x20
      - series: loopscope_route_unanswered_requests{job="pods", service="sso", version="v2", route="GET /all"}
        values: 400x20
      - series: loopscope_route_requests_total{job="pods", service="sso", version="v1", route="GET /same"}
        values: 0+60000x20
      - series: loopscope_route_unanswered_requests{job="pods", service="sso", version="v1", route="GET /same"}
        values: 500x20
      - series: loopscope_route_requests_total{job="pods", service="sso", version="v2", route="GET /same"}
        values: 0+1200x20
      - series: loopscope_route_unanswered_requests{job="pods", service="sso", version="v2", route="GET /same"}
        values: 12x20
    alert_rule_test:
      - { eval_time: 5m, alertname: LoopscopeCanaryUnanswered }
      - eval_time: 8m
        alertname: LoopscopeCanaryUnanswered
        exp_alerts:
          - exp_labels: { severity: warning, job: pods, service: sso, version: v2, route: GET /some }
            exp_annotations:
              runbook_url: node_modules/loopscope/docs/diagnosis.md#a-new-version-is-worse
              summary: Version v2 of sso leaves 22 requests to GET /some unanswered, over twice the share of the other versions.
          - exp_labels: { severity: warning, job: pods, service: sso, version: v2, route: GET /all }
            exp_annotations:
              runbook_url: node_modules/loopscope/docs/diagnosis.md#a-new-version-is-worse
              summary: Version v2 of sso leaves 400 requests to GET /all unanswered, over twice the share of the other versions.

  - name: a longer mean or tail fires, but not a p90 that only crossed a bound, or a few milliseconds
    interval: 1m
    input_series:
      - series: loopscope_lag_seconds_bucket{job="pods", service="sso", version="v1", le="+Inf"}
        values: 0+3000x20
      - series: loopscope_lag_seconds_bucket{job="pods", service="sso", version="v2", le="+Inf"}
        values: 0+60x20
      - series: loopscope_route_requests_total{job="pods", service="sso", version="v1", route="GET /mean"}
        values: 0+60000x20
      - series: loopscope_route_duration_seconds_sum{job="pods", service="sso", version="v1", route="GET /mean"}
        values: 0+2400x20
      - series: loopscope_route_requests_total{job="pods", service="sso", version="v2", route="GET /mean"}
        values: 0+1200x20
      - series: loopscope_route_duration_seconds_sum{job="pods", service="sso", version="v2", route="GET /mean"}
        values: 0+96x20
      - series: loopscope_route_requests_total{job="pods", service="sso", version="v1", route="GET /tail"}
        values: 0+60000x20
      - series: loopscope_route_duration_seconds_sum{job="pods", service="sso", version="v1", route="GET /tail"}
        values: 0+4200x20
      - series: loopscope_route_duration_seconds_bucket{job="pods", service="sso", version="v1", route="GET /tail", le="0.1"}
        values: 0+60000x20
      - series: loopscope_route_duration_seconds_bucket{job="pods", service="sso", version="v1", route="GET /tail", le="0.25"}
        values: 0+60000x20
      - series: loopscope_route_duration_seconds_bucket{job="pods", service="sso", version="v1", route="GET /tail", le="+Inf"}
        values: 0+60000x20
      - series: loopscope_route_requests_total{job="pods", service="sso", version="v2", route="GET /tail"}
        values: 0+1200x20
      - series: loopscope_route_duration_seconds_sum{job="pods", service="sso", version="v2", route="GET /tail"}
        values: 0+114x20
      - series: loopscope_route_duration_seconds_bucket{job="pods", service="sso", version="v2", route="GET /tail", le="0.1"}
        values: 0+840x20
      - series: loopscope_route_duration_seconds_bucket{job="pods", service="sso", version="v2", route="GET /tail", le="0.25"}
        values: 0+1200x20
      - series: loopscope_route_duration_seconds_bucket{job="pods", service="sso", version="v2", route="GET /tail", le="+Inf"}
        values: 0+1200x20
      - series: loopscope_route_requests_total{job="pods", service="sso", version="v1", route="GET /bound"}
        values: 0+60000x20
      - series: loopscope_route_duration_seconds_sum{job="pods", service="sso", version="v1", route="GET /bound"}
        values: 0+5880x20
      - series: loopscope_route_duration_seconds_bucket{job="pods", service="sso", version="v1", route="GET /bound", le="0.1"}
        values: 0+60000x20
      - series: loopscope_route_duration_seconds_bucket{job="pods", service="sso", version="v1", route="GET /bound", le="0.25"}
        values: 0+60000x20
      - series: loopscope_route_duration_seconds_bucket{job="pods", service="sso", version="v1", route="GET /bound", le="+Inf"}
        values: 0+60000x20
      - series: loopscope_route_requests_total{job="pods", service="sso", version="v2", route="GET /bound"}
        values: 0+1200x20
      - series: loopscope_route_duration_seconds_sum{job="pods", service="sso", version="v2", route="GET /bound"}
        values: 0+126x20
      - series: loopscope_route_duration_seconds_bucket{job="pods", service="sso", version="v2", route="GET /bound", le="0.1"}
        values: 0+120x20
      - series: loopscope_route_duration_seconds_bucket{job="pods", service="sso", version="v2", route="GET /bound", le="0.25"}
        values: 0+1200x20
      - series: loopscope_route_duration_seconds_bucket{job="pods", service="sso", version="v2", route="GET /bound", le="+Inf"}
        values: 0+1200x20
      - series: loopscope_route_requests_total{job="pods", service="sso", version="v1", route="GET /quick"}
        values: 0+60000x20
      - series: loopscope_route_duration_seconds_sum{job="pods", service="sso", version="v1", route="GET /quick"}
        values: 0+60x20
      - series: loopscope_route_requests_total{job="pods", service="sso", version="v2", route="GET /quick"}
        values: 0+1200x20
      - series: loopscope_route_duration_seconds_sum{job="pods", service="sso", version="v2", route="GET /quick"}
        values: 0+4.8x20
    alert_rule_test:
      - { eval_time: 5m, alertname: LoopscopeCanaryDuration }
      - eval_time: 8m
        alertname: LoopscopeCanaryDuration
        exp_alerts:
          - exp_labels: { severity: warning, job: pods, service: sso, version: v2, route: GET /mean }
            exp_annotations:
              runbook_url: node_modules/loopscope/docs/diagnosis.md#a-new-version-is-worse
              summary: Version v2 of sso takes 80ms on average for GET /mean, far longer than the other versions.
          - exp_labels: { severity: warning, job: pods, service: sso, version: v2, route: GET /tail }
            exp_annotations:
              runbook_url: node_modules/loopscope/docs/diagnosis.md#a-new-version-is-worse
              summary: Version v2 of sso takes 95ms on average for GET /tail, far longer than the other versions.

  - name: a canary that mends a route does not accuse the fleet
    interval: 1m
    input_series:
      - series: loopscope_lag_seconds_bucket{job="pods", service="sso", version="v1", le="+Inf"}
        values: 0+3000x20
      - series: loopscope_lag_seconds_bucket{job="pods", service="sso", version="v2", le="+Inf"}
        values: 0+60x20
      - series: loopscope_route_requests_total{job="pods", service="sso", version="v1", route="GET /mean"}
        values: 0+60000x20
      - series: loopscope_route_duration_seconds_sum{job="pods", service="sso", version="v1", route="GET /mean"}
        values: 0+4800x20
      - series: loopscope_route_requests_total{job="pods", service="sso", version="v2", route="GET /mean"}
        values: 0+1200x20
      - series: loopscope_route_duration_seconds_sum{job="pods", service="sso", version="v2", route="GET /mean"}
        values: 0+48x20
      - series: loopscope_route_requests_total{job="pods", service="sso", version="v1", route="GET /some"}
        values: 0+60000x20
      - series: loopscope_route_unanswered_requests{job="pods", service="sso", version="v1", route="GET /some"}
        values: 900x20
      - series: loopscope_route_requests_total{job="pods", service="sso", version="v2", route="GET /some"}
        values: 0+1200x20
      - series: loopscope_route_unanswered_requests{job="pods", service="sso", version="v2", route="GET /some"}
        values: 0x20
    alert_rule_test:
      - { eval_time: 8m, alertname: LoopscopeCanaryDuration }
      - { eval_time: 8m, alertname: LoopscopeCanaryUnanswered }
