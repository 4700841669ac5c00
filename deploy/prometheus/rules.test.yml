# promtool test rules rules.test.yml
# Samples are a minute apart, and the rules use only ratios of lag buckets: one that gains 60 holds all of the time.
rule_files:
  - recording-rules.yml
  - alerting-rules.yml
evaluation_interval: 1m

tests:
  - name: a degraded canary fires after five minutes, and resolves once it recovers
    interval: 1m
    input_series:
      - series: loopscope_lag_seconds_bucket{job="sso", instance="a", version="v1", le="0.001"}
        values: 0+60x30
      - series: loopscope_lag_seconds_bucket{job="sso", instance="a", version="v1", le="0.005"}
        values: 0+60x30
      - series: loopscope_lag_seconds_bucket{job="sso", instance="a", version="v1", le="0.025"}
        values: 0+60x30
      - series: loopscope_lag_seconds_bucket{job="sso", instance="a", version="v1", le="0.1"}
        values: 0+60x30
      - series: loopscope_lag_seconds_bucket{job="sso", instance="a", version="v1", le="0.25"}
        values: 0+60x30
      - series: loopscope_lag_seconds_bucket{job="sso", instance="a", version="v1", le="+Inf"}
        values: 0+60x30
      - series: loopscope_lag_seconds_bucket{job="sso", instance="b", version="v1", le="0.001"}
        values: 0+60x30
      - series: loopscope_lag_seconds_bucket{job="sso", instance="b", version="v1", le="0.005"}
        values: 0+60x30
      - series: loopscope_lag_seconds_bucket{job="sso", instance="b", version="v1", le="0.025"}
        values: 0+60x30
      - series: loopscope_lag_seconds_bucket{job="sso", instance="b", version="v1", le="0.1"}
        values: 0+60x30
      - series: loopscope_lag_seconds_bucket{job="sso", instance="b", version="v1", le="0.25"}
        values: 0+60x30
      - series: loopscope_lag_seconds_bucket{job="sso", instance="b", version="v1", le="+Inf"}
        values: 0+60x30
      - series: loopscope_lag_seconds_bucket{job="sso", instance="c", version="v2", le="0.001"}
        values: 0+42x10 480+60x19
      - series: loopscope_lag_seconds_bucket{job="sso", instance="c", version="v2", le="0.005"}
        values: 0+42x10 480+60x19
      - series: loopscope_lag_seconds_bucket{job="sso", instance="c", version="v2", le="0.025"}
        values: 0+42x10 480+60x19
      - series: loopscope_lag_seconds_bucket{job="sso", instance="c", version="v2", le="0.1"}
        values: 0+42x10 480+60x19
      - series: loopscope_lag_seconds_bucket{job="sso", instance="c", version="v2", le="0.25"}
        values: 0+60x30
      - series: loopscope_lag_seconds_bucket{job="sso", instance="c", version="v2", le="+Inf"}
        values: 0+60x30
    alert_rule_test:
      - { eval_time: 5m, alertname: LoopscopeFleetLag }
      - { eval_time: 5m, alertname: LoopscopeCanaryLag }
      - { eval_time: 5m, alertname: LoopscopeSustainedLag }
      - eval_time: 8m
        alertname: LoopscopeFleetLag
        exp_alerts:
          - exp_labels: { severity: critical, job: sso }
            exp_annotations:
              runbook_url: node_modules/loopscope/docs/diagnosis.md#lag-is-up-where-do-i-look
              summary: Event loop lag p99 across sso is 235ms.
      - eval_time: 8m
        alertname: LoopscopeCanaryLag
        exp_alerts:
          - exp_labels: { severity: warning, job: sso, version: v2 }
            exp_annotations:
              runbook_url: node_modules/loopscope/docs/diagnosis.md#a-new-version-is-worse
              summary: Version v2 of sso has a lag p99 of 245ms, over twice that of the other versions.
      - eval_time: 8m
        alertname: LoopscopeSustainedLag
        exp_alerts:
          - exp_labels: { severity: warning, job: sso, instance: c, version: v2 }
            exp_annotations:
              runbook_url: node_modules/loopscope/docs/diagnosis.md#lag-is-up-where-do-i-look
              summary: Event loop lag p99 on c (sso) is 245ms.
      - { eval_time: 14m, alertname: LoopscopeFleetLag }
      - { eval_time: 14m, alertname: LoopscopeCanaryLag }
      - { eval_time: 14m, alertname: LoopscopeSustainedLag }

  - name: a canary is caught far below the absolute limit, and only against its own service
    interval: 1m
    input_series:
      - series: loopscope_lag_seconds_bucket{job="sso", instance="a", version="v1", le="0.001"}
        values: 0+60x30
      - series: loopscope_lag_seconds_bucket{job="sso", instance="a", version="v1", le="0.005"}
        values: 0+60x30
      - series: loopscope_lag_seconds_bucket{job="sso", instance="a", version="v1", le="0.025"}
        values: 0+60x30
      - series: loopscope_lag_seconds_bucket{job="sso", instance="a", version="v1", le="0.1"}
        values: 0+60x30
      - series: loopscope_lag_seconds_bucket{job="sso", instance="a", version="v1", le="0.25"}
        values: 0+60x30
      - series: loopscope_lag_seconds_bucket{job="sso", instance="a", version="v1", le="+Inf"}
        values: 0+60x30
      - series: loopscope_lag_seconds_bucket{job="sso", instance="c", version="v2", le="0.001"}
        values: 0+30x30
      - series: loopscope_lag_seconds_bucket{job="sso", instance="c", version="v2", le="0.005"}
        values: 0+30x30
      - series: loopscope_lag_seconds_bucket{job="sso", instance="c", version="v2", le="0.025"}
        values: 0+30x30
      - series: loopscope_lag_seconds_bucket{job="sso", instance="c", version="v2", le="0.1"}
        values: 0+60x30
      - series: loopscope_lag_seconds_bucket{job="sso", instance="c", version="v2", le="0.25"}
        values: 0+60x30
      - series: loopscope_lag_seconds_bucket{job="sso", instance="c", version="v2", le="+Inf"}
        values: 0+60x30
      - series: loopscope_lag_seconds_bucket{job="batch", instance="d", version="v1", le="0.001"}
        values: 0+30x30
      - series: loopscope_lag_seconds_bucket{job="batch", instance="d", version="v1", le="0.005"}
        values: 0+30x30
      - series: loopscope_lag_seconds_bucket{job="batch", instance="d", version="v1", le="0.025"}
        values: 0+30x30
      - series: loopscope_lag_seconds_bucket{job="batch", instance="d", version="v1", le="0.1"}
        values: 0+60x30
      - series: loopscope_lag_seconds_bucket{job="batch", instance="d", version="v1", le="0.25"}
        values: 0+60x30
      - series: loopscope_lag_seconds_bucket{job="batch", instance="d", version="v1", le="+Inf"}
        values: 0+60x30
    alert_rule_test:
      - eval_time: 8m
        alertname: LoopscopeCanaryLag
        exp_alerts:
          - exp_labels: { severity: warning, job: sso, version: v2 }
            exp_annotations:
              runbook_url: node_modules/loopscope/docs/diagnosis.md#a-new-version-is-worse
              summary: Version v2 of sso has a lag p99 of 98.5ms, over twice that of the other versions.
      - { eval_time: 8m, alertname: LoopscopeFleetLag }
      - { eval_time: 8m, alertname: LoopscopeSustainedLag }

  - name: a better canary does not accuse the fleet
    interval: 1m
    input_series:
      - series: loopscope_lag_seconds_bucket{job="sso", instance="a", version="v1", le="0.001"}
        values: 0+30x30
      - series: loopscope_lag_seconds_bucket{job="sso", instance="a", version="v1", le="0.005"}
        values: 0+30x30
      - series: loopscope_lag_seconds_bucket{job="sso", instance="a", version="v1", le="0.025"}
        values: 0+30x30
      - series: loopscope_lag_seconds_bucket{job="sso", instance="a", version="v1", le="0.1"}
        values: 0+60x30
      - series: loopscope_lag_seconds_bucket{job="sso", instance="a", version="v1", le="0.25"}
        values: 0+60x30
      - series: loopscope_lag_seconds_bucket{job="sso", instance="a", version="v1", le="+Inf"}
        values: 0+60x30
      - series: loopscope_lag_seconds_bucket{job="sso", instance="b", version="v1", le="0.001"}
        values: 0+30x30
      - series: loopscope_lag_seconds_bucket{job="sso", instance="b", version="v1", le="0.005"}
        values: 0+30x30
      - series: loopscope_lag_seconds_bucket{job="sso", instance="b", version="v1", le="0.025"}
        values: 0+30x30
      - series: loopscope_lag_seconds_bucket{job="sso", instance="b", version="v1", le="0.1"}
        values: 0+60x30
      - series: loopscope_lag_seconds_bucket{job="sso", instance="b", version="v1", le="0.25"}
        values: 0+60x30
      - series: loopscope_lag_seconds_bucket{job="sso", instance="b", version="v1", le="+Inf"}
        values: 0+60x30
      - series: loopscope_lag_seconds_bucket{job="sso", instance="c", version="v2", le="0.001"}
        values: 0+60x30
      - series: loopscope_lag_seconds_bucket{job="sso", instance="c", version="v2", le="0.005"}
        values: 0+60x30
      - series: loopscope_lag_seconds_bucket{job="sso", instance="c", version="v2", le="0.025"}
        values: 0+60x30
      - series: loopscope_lag_seconds_bucket{job="sso", instance="c", version="v2", le="0.1"}
        values: 0+60x30
      - series: loopscope_lag_seconds_bucket{job="sso", instance="c", version="v2", le="0.25"}
        values: 0+60x30
      - series: loopscope_lag_seconds_bucket{job="sso", instance="c", version="v2", le="+Inf"}
        values: 0+60x30
    alert_rule_test:
      - { eval_time: 8m, alertname: LoopscopeCanaryLag }

  - name: a few milliseconds more are no regression
    interval: 1m
    input_series:
      - series: loopscope_lag_seconds_bucket{job="sso", instance="a", version="v1", le="0.001"}
        values: 0+60x30
      - series: loopscope_lag_seconds_bucket{job="sso", instance="a", version="v1", le="0.005"}
        values: 0+60x30
      - series: loopscope_lag_seconds_bucket{job="sso", instance="a", version="v1", le="0.025"}
        values: 0+60x30
      - series: loopscope_lag_seconds_bucket{job="sso", instance="a", version="v1", le="0.1"}
        values: 0+60x30
      - series: loopscope_lag_seconds_bucket{job="sso", instance="a", version="v1", le="0.25"}
        values: 0+60x30
      - series: loopscope_lag_seconds_bucket{job="sso", instance="a", version="v1", le="+Inf"}
        values: 0+60x30
      - series: loopscope_lag_seconds_bucket{job="sso", instance="c", version="v2", le="0.001"}
        values: 0+30x30
      - series: loopscope_lag_seconds_bucket{job="sso", instance="c", version="v2", le="0.005"}
        values: 0+60x30
      - series: loopscope_lag_seconds_bucket{job="sso", instance="c", version="v2", le="0.025"}
        values: 0+60x30
      - series: loopscope_lag_seconds_bucket{job="sso", instance="c", version="v2", le="0.1"}
        values: 0+60x30
      - series: loopscope_lag_seconds_bucket{job="sso", instance="c", version="v2", le="0.25"}
        values: 0+60x30
      - series: loopscope_lag_seconds_bucket{job="sso", instance="c", version="v2", le="+Inf"}
        values: 0+60x30
    alert_rule_test:
      - { eval_time: 8m, alertname: LoopscopeCanaryLag }

  - name: one bad minute fires nothing, and neither does a busy worker pool
    interval: 1m
    input_series:
      - series: loopscope_lag_seconds_bucket{job="sso", instance="a", version="v1", le="0.001"}
        values: 0+60x3 210+60x26
      - series: loopscope_lag_seconds_bucket{job="sso", instance="a", version="v1", le="0.005"}
        values: 0+60x3 210+60x26
      - series: loopscope_lag_seconds_bucket{job="sso", instance="a", version="v1", le="0.025"}
        values: 0+60x3 210+60x26
      - series: loopscope_lag_seconds_bucket{job="sso", instance="a", version="v1", le="0.1"}
        values: 0+60x3 210+60x26
      - series: loopscope_lag_seconds_bucket{job="sso", instance="a", version="v1", le="0.25"}
        values: 0+60x30
      - series: loopscope_lag_seconds_bucket{job="sso", instance="a", version="v1", le="+Inf"}
        values: 0+60x30
      - series: loopscope_lag_seconds_bucket{job="sso", instance="a", version="v1", thread="pool", le="0.001"}
        values: 0+0x30
      - series: loopscope_lag_seconds_bucket{job="sso", instance="a", version="v1", thread="pool", le="0.005"}
        values: 0+0x30
      - series: loopscope_lag_seconds_bucket{job="sso", instance="a", version="v1", thread="pool", le="0.025"}
        values: 0+0x30
      - series: loopscope_lag_seconds_bucket{job="sso", instance="a", version="v1", thread="pool", le="0.1"}
        values: 0+0x30
      - series: loopscope_lag_seconds_bucket{job="sso", instance="a", version="v1", thread="pool", le="0.25"}
        values: 0+60x30
      - series: loopscope_lag_seconds_bucket{job="sso", instance="a", version="v1", thread="pool", le="+Inf"}
        values: 0+60x30
    alert_rule_test:
      - { eval_time: 6m, alertname: LoopscopeFleetLag }
      - { eval_time: 6m, alertname: LoopscopeSustainedLag }
      - { eval_time: 9m, alertname: LoopscopeFleetLag }
      - { eval_time: 9m, alertname: LoopscopeSustainedLag }
      - { eval_time: 9m, alertname: LoopscopeCanaryLag }

  - name: saturation is a share of measured time, also for four workers added up
    interval: 1m
    input_series:
      - series: loopscope_phase_seconds_total{job="sso", instance="a", phase="poll"}
        values: 0+45x30
      - series: loopscope_phase_seconds_total{job="sso", instance="a", phase="check"}
        values: 0+12x30
      - series: loopscope_wait_seconds_total{job="sso", instance="a"}
        values: 0+3x30
      - series: loopscope_phase_seconds_total{job="sso", instance="b", phase="poll"}
        values: 0+120x30
      - series: loopscope_wait_seconds_total{job="sso", instance="b"}
        values: 0+120x30
    alert_rule_test:
      - eval_time: 8m
        alertname: LoopscopeSaturation
        exp_alerts:
          - exp_labels: { severity: warning, job: sso, instance: a }
            exp_annotations:
              runbook_url: node_modules/loopscope/docs/diagnosis.md#many-short-tasks-fill-the-loop
              summary: The event loop on a (sso) is busy 95% of the time.

  - name: stalls of all causes add up, and a restart is no burst
    interval: 1m
    input_series:
      - series: loopscope_stalls_total{job="sso", instance="a", cause="callback"}
        values: 0+10x30
      - series: loopscope_stalls_total{job="sso", instance="a", cause="gc"}
        values: 0+10x30
      - series: loopscope_stalls_total{job="sso", instance="b", cause="gc"}
        values: 9000+5x3 0+5x26
    alert_rule_test:
      - eval_time: 8m
        alertname: LoopscopeRepeatedStalls
        exp_alerts:
          - exp_labels: { severity: warning, job: sso, instance: a }
            exp_annotations:
              runbook_url: node_modules/loopscope/docs/diagnosis.md#one-function-holds-the-loop
              summary: The event loop on a (sso) stalls 20 times a minute.

  - name: storms fire, and large drains of one long microtask do not
    interval: 1m
    input_series:
      - series: loopscope_storms_total{job="sso", instance="a"}
        values: 0+180x30
      - series: loopscope_storms_total{job="sso", instance="b"}
        values: 0+30x30
      - series: loopscope_large_drains_total{job="sso", instance="b"}
        values: 0+600x30
    alert_rule_test:
      - eval_time: 8m
        alertname: LoopscopeMicrotaskStorm
        exp_alerts:
          - exp_labels: { severity: warning, job: sso, instance: a }
            exp_annotations:
              runbook_url: node_modules/loopscope/docs/diagnosis.md#a-chain-of-awaits-never-yields
              summary: a (sso) runs 3 microtask storms a second.

  - name: starved time fires under either exporter's name, but not on a loop that is nearly idle or hardly starved
    interval: 1m
    input_series:
      - series: loopscope_phase_seconds_total{job="sso", instance="a", phase="poll"}
        values: 0+30x30
      - series: loopscope_wait_seconds_total{job="sso", instance="a"}
        values: 0+30x30
      - series: loopscope_starved_seconds_total{job="sso", instance="a"}
        values: 0+15x30
      - series: loopscope_phase_seconds_total{job="sso", instance="b", phase="poll"}
        values: 0+2x30
      - series: loopscope_wait_seconds_total{job="sso", instance="b"}
        values: 0+58x30
      - series: loopscope_starved_seconds_total{job="sso", instance="b"}
        values: 0+1x30
      - series: loopscope_phase_seconds_total{job="sso", instance="c", phase="poll"}
        values: 0+30x30
      - series: loopscope_wait_seconds_total{job="sso", instance="c"}
        values: 0+30x30
      - series: loopscope_starved_seconds_total{job="sso", instance="c"}
        values: 0+3x30
      - series: loopscope_phase_seconds_total{job="sso", instance="d", phase="poll"}
        values: 0+30x30
      - series: loopscope_wait_seconds_total{job="sso", instance="d"}
        values: 0+30x30
      - series: loopscope_starved_time_total{job="sso", instance="d"}
        values: 0+12x30
    alert_rule_test:
      - { eval_time: 4m, alertname: LoopscopeStarved }
      - eval_time: 8m
        alertname: LoopscopeStarved
        exp_alerts:
          - exp_labels: { severity: warning, job: sso, instance: a }
            exp_annotations:
              runbook_url: node_modules/loopscope/docs/diagnosis.md#the-process-gets-no-cpu
              summary: The event loop on a (sso) is given no CPU for 50% of its busy time. Look at its CPU limit and its neighbours.
          - exp_labels: { severity: warning, job: sso, instance: d }
            exp_annotations:
              runbook_url: node_modules/loopscope/docs/diagnosis.md#the-process-gets-no-cpu
              summary: The event loop on d (sso) is given no CPU for 40% of its busy time. Look at its CPU limit and its neighbours.

  - name: a watched process that stops answering, but no other target
    interval: 1m
    input_series:
      - series: up{job="sso", instance="a"}
        values: 1 1 0x20
      - series: loopscope_status{job="sso", instance="a", service="auth", status="running"}
        values: 1 1 stale
      - series: up{job="db", instance="b"}
        values: 0x20
    alert_rule_test:
      - { eval_time: 3m, alertname: LoopscopeUnresponsive }
      - eval_time: 12m
        alertname: LoopscopeUnresponsive
        exp_alerts:
          - exp_labels: { severity: warning, job: sso, service: auth, instance: a }
            exp_annotations:
              runbook_url: node_modules/loopscope/docs/diagnosis.md#the-process-stopped-answering
              summary: a (auth) does not answer scrapes. If it is hung, its hang line names the function.

  - name: a monitor that has lost its phases or stopped counting, but not one that lacks less or was turned off
    interval: 1m
    input_series:
      - series: loopscope_status{job="sso", instance="a", status="unsupported"}
        values: 1x30
      - series: loopscope_status{job="sso", instance="b", status="unsupported"}
        values: 0x30
      - series: loopscope_status{job="sso", instance="b", status="stopped"}
        values: 1x30
      - series: loopscope_status{job="sso", instance="no-sampler", status="degraded"}
        values: 1x30
      - series: loopscope_phase_seconds_total{job="sso", instance="no-sampler", phase="close"}
        values: 0+0.001x30
      - series: loopscope_status{job="otel", instance="no-sampler", loopscope_state="degraded"}
        values: 1x30
      - series: loopscope_phase_time_total{job="otel", instance="no-sampler", loopscope_phase_name="close"}
        values: 0+0.001x30
      - series: loopscope_status{job="sso", instance="merged", status="degraded"}
        values: 1x30
      - series: loopscope_phase_seconds_total{job="sso", instance="merged", phase="close"}
        values: 0x30
      - series: loopscope_phase_seconds_total{job="sso", instance="merged", phase="check"}
        values: 0+1x30
      - series: loopscope_status{job="sso", instance="failed", status="degraded"}
        values: 1x30
      - series: loopscope_phase_seconds_total{job="sso", instance="failed", phase="close"}
        values: 7x30
    alert_rule_test:
      - eval_time: 16m
        alertname: LoopscopeNotMeasuring
        exp_alerts:
          - exp_labels: { severity: info, job: sso, instance: a, status: unsupported }
            exp_annotations:
              runbook_url: node_modules/loopscope/docs/diagnosis.md#a-figure-is-null-or-a-stack-is-missing
              summary: loopscope does not measure phases or lag on a (sso). Its log gives the reason.
          - exp_labels: { severity: info, job: sso, instance: merged, status: degraded }
            exp_annotations:
              runbook_url: node_modules/loopscope/docs/diagnosis.md#a-figure-is-null-or-a-stack-is-missing
              summary: loopscope does not measure phases or lag on merged (sso). Its log gives the reason.
          - exp_labels: { severity: info, job: sso, instance: failed, status: degraded }
            exp_annotations:
              runbook_url: node_modules/loopscope/docs/diagnosis.md#a-figure-is-null-or-a-stack-is-missing
              summary: loopscope does not measure phases or lag on failed (sso). Its log gives the reason.

  - name: slow and failing routes fire by name, from either exporter, unless they are rare
    interval: 1m
    input_series:
      - series: loopscope_route_duration_seconds_bucket{job="sso", instance="a", route="POST /login", le="1"}
        values: 0+300x10 3600+600x9
      - series: loopscope_route_duration_seconds_bucket{job="sso", instance="a", route="POST /login", le="2.5"}
        values: 0+600x20
      - series: loopscope_route_duration_seconds_bucket{job="sso", instance="a", route="POST /login", le="+Inf"}
        values: 0+600x20
      - series: loopscope_route_requests_total{job="sso", instance="a", route="POST /login"}
        values: 0+600x20
      - series: loopscope_route_errors_total{job="sso", instance="a", route="POST /login"}
        values: 0+0x10 0+0x9
      - series: loopscope_route_duration_seconds_bucket{job="sso", instance="a", route="GET /keys", le="1"}
        values: 0+600x20
      - series: loopscope_route_duration_seconds_bucket{job="sso", instance="a", route="GET /keys", le="2.5"}
        values: 0+600x20
      - series: loopscope_route_duration_seconds_bucket{job="sso", instance="a", route="GET /keys", le="+Inf"}
        values: 0+600x20
      - series: loopscope_route_requests_total{job="sso", instance="a", route="GET /keys"}
        values: 0+600x20
      - series: loopscope_route_errors_total{job="sso", instance="a", route="GET /keys"}
        values: 0+60x10 600+0x9
      - series: loopscope_route_duration_seconds_bucket{job="sso", instance="a", route="GET /rare", le="1"}
        values: 0+3x10 36+6x9
      - series: loopscope_route_duration_seconds_bucket{job="sso", instance="a", route="GET /rare", le="2.5"}
        values: 0+6x20
      - series: loopscope_route_duration_seconds_bucket{job="sso", instance="a", route="GET /rare", le="+Inf"}
        values: 0+6x20
      - series: loopscope_route_requests_total{job="sso", instance="a", route="GET /rare"}
        values: 0+6x20
      - series: loopscope_route_errors_total{job="sso", instance="a", route="GET /rare"}
        values: 0+6x10 60+0x9
      - series: loopscope_route_duration_bucket{job="otel", instance="b", loopscope_route_name="mail", le="1"}
        values: 0+300x10 3600+600x9
      - series: loopscope_route_duration_bucket{job="otel", instance="b", loopscope_route_name="mail", le="2.5"}
        values: 0+600x20
      - series: loopscope_route_duration_bucket{job="otel", instance="b", loopscope_route_name="mail", le="+Inf"}
        values: 0+600x20
      - series: loopscope_route_requests_total{job="otel", instance="b", loopscope_route_name="mail"}
        values: 0+600x20
      - series: loopscope_route_errors_total{job="otel", instance="b", loopscope_route_name="mail"}
        values: 0+120x10 1200+0x9
    alert_rule_test:
      - { eval_time: 5m, alertname: LoopscopeSlowRoute }
      - { eval_time: 5m, alertname: LoopscopeFailingRoute }
      - eval_time: 8m
        alertname: LoopscopeSlowRoute
        exp_alerts:
          - exp_labels: { severity: warning, job: sso, route: POST /login }
            exp_annotations:
              runbook_url: node_modules/loopscope/docs/diagnosis.md#one-route-is-slow
              summary: POST /login of sso has a p99 of 2.47s.
          - exp_labels: { severity: warning, job: otel, route: mail }
            exp_annotations:
              runbook_url: node_modules/loopscope/docs/diagnosis.md#one-route-is-slow
              summary: mail of otel has a p99 of 2.47s.
      - eval_time: 8m
        alertname: LoopscopeFailingRoute
        exp_alerts:
          - exp_labels: { severity: warning, job: sso, route: GET /keys }
            exp_annotations:
              runbook_url: node_modules/loopscope/docs/diagnosis.md#a-route-fails-or-gives-no-answer
              summary: GET /keys of sso fails 10% of its requests.
          - exp_labels: { severity: warning, job: otel, route: mail }
            exp_annotations:
              runbook_url: node_modules/loopscope/docs/diagnosis.md#a-route-fails-or-gives-no-answer
              summary: mail of otel fails 20% of its requests.
      - { eval_time: 15m, alertname: LoopscopeSlowRoute }
      - { eval_time: 15m, alertname: LoopscopeFailingRoute }

  - name: a full thread pool fires, from either exporter, and short bursts do not
    interval: 1m
    input_series:
      - series: loopscope_thread_pool_wait_seconds_bucket{job="sso", instance="a", le="0.1"}
        values: 0+30x10 360+60x9
      - series: loopscope_thread_pool_wait_seconds_bucket{job="sso", instance="a", le="0.25"}
        values: 0+60x20
      - series: loopscope_thread_pool_wait_seconds_bucket{job="sso", instance="a", le="+Inf"}
        values: 0+60x20
      - series: loopscope_thread_pool_wait_bucket{job="sso", instance="b", le="0.1"}
        values: 0+30x10 360+60x9
      - series: loopscope_thread_pool_wait_bucket{job="sso", instance="b", le="0.25"}
        values: 0+60x20
      - series: loopscope_thread_pool_wait_bucket{job="sso", instance="b", le="+Inf"}
        values: 0+60x20
      - series: loopscope_thread_pool_wait_seconds_bucket{job="sso", instance="c", le="0.1"}
        values: 0+57x20
      - series: loopscope_thread_pool_wait_seconds_bucket{job="sso", instance="c", le="0.25"}
        values: 0+60x20
      - series: loopscope_thread_pool_wait_seconds_bucket{job="sso", instance="c", le="+Inf"}
        values: 0+60x20
    alert_rule_test:
      - { eval_time: 5m, alertname: LoopscopeThreadPoolFull }
      - eval_time: 8m
        alertname: LoopscopeThreadPoolFull
        exp_alerts:
          - exp_labels: { severity: warning, job: sso, instance: a }
            exp_annotations:
              runbook_url: node_modules/loopscope/docs/diagnosis.md#the-thread-pool-is-full
              summary: >-
                The thread pool on a (sso) has a p90 wait of 220ms.
                Hashing, file reads and DNS lookups queue there. Look at UV_THREADPOOL_SIZE.
          - exp_labels: { severity: warning, job: sso, instance: b }
            exp_annotations:
              runbook_url: node_modules/loopscope/docs/diagnosis.md#the-thread-pool-is-full
              summary: >-
                The thread pool on b (sso) has a p90 wait of 220ms.
                Hashing, file reads and DNS lookups queue there. Look at UV_THREADPOOL_SIZE.
      - { eval_time: 15m, alertname: LoopscopeThreadPoolFull }

  - name: unanswered requests fire, from either exporter and while clients give up, but not long polls, a rollout or a stopped monitor
    interval: 1m
    input_series:
      - series: loopscope_route_unanswered_requests{job="sso", instance="a", route="GET /session"}
        values: 0 25x10 0x9
      - series: loopscope_route_unanswered_requests{job="otel", instance="b", loopscope_route_name="mail"}
        values: 0 3 0 3 0 3 0 3 0 3 0x10
      - series: loopscope_route_unanswered_requests{job="sso", instance="off", route="GET /session"}
        values: 25x20
      - series: loopscope_status{job="sso", instance="off", status="stopped"}
        values: 1x20
      - series: loopscope_route_open_requests{job="sso", instance="a", route="GET /poll"}
        values: 4000x20
      - series: loopscope_route_oldest_open_seconds{job="sso", instance="a", route="GET /poll"}
        values: 290x20
      - series: loopscope_route_unanswered_requests{job="sso", instance="a", route="GET /poll"}
        values: 0x20
      - series: loopscope_route_unanswered_requests{job="sso", instance="new-1", route="GET /poll"}
        values: 9 9 0x18
      - series: loopscope_route_unanswered_requests{job="sso", instance="new-2", route="GET /poll"}
        values: _x3 9 9 0x15
      - series: loopscope_route_unanswered_requests{job="sso", instance="new-3", route="GET /poll"}
        values: _x6 9 9 0x12
    alert_rule_test:
      - { eval_time: 5m, alertname: LoopscopeUnansweredRequests }
      - eval_time: 8m
        alertname: LoopscopeUnansweredRequests
        exp_alerts:
          - exp_labels: { severity: warning, job: sso, instance: a, route: GET /session }
            exp_annotations:
              runbook_url: node_modules/loopscope/docs/diagnosis.md#a-route-fails-or-gives-no-answer
              summary: >-
                GET /session on a (sso) has 25 requests that get no answer.
                Look for a lost callback or a pool's client that is not released. The log has the oldest one's ids.
          - exp_labels: { severity: warning, job: otel, instance: b, route: mail }
            exp_annotations:
              runbook_url: node_modules/loopscope/docs/diagnosis.md#a-route-fails-or-gives-no-answer
              summary: >-
                mail on b (otel) has 3 requests that get no answer.
                Look for a lost callback or a pool's client that is not released. The log has the oldest one's ids.
      - { eval_time: 15m, alertname: LoopscopeUnansweredRequests }

  - name: a heap near its limit fires within a minute and outlasts the crash, from either exporter, and a full cache does not
    interval: 1m
    input_series:
      - series: loopscope_heap_pressure_ratio{job="sso", instance="a"}
        values: 0.3 0.5 1 1 stale
      - series: loopscope_heap_pressure{job="otel", instance="b", thread_id="2"}
        values: 0.3 0.5 0.9 0.9 0.9 0.2x9
      - series: loopscope_heap_pressure_ratio{job="sso", instance="cache"}
        values: 0.2 0.6 0.7x12
    alert_rule_test:
      - { eval_time: 2m, alertname: LoopscopeHeapNearlyFull }
      - eval_time: 3m
        alertname: LoopscopeHeapNearlyFull
        exp_alerts:
          - exp_labels: { severity: critical, job: sso, instance: a }
            exp_annotations:
              runbook_url: node_modules/loopscope/docs/diagnosis.md#the-heap-is-nearly-full
              summary: What survives collections in the heap of a (sso) is near its limit, or on course to it. Look for a leak.
          - exp_labels: { severity: critical, job: otel, instance: b, thread_id: "2" }
            exp_annotations:
              runbook_url: node_modules/loopscope/docs/diagnosis.md#the-heap-is-nearly-full
              summary: What survives collections in the heap of b (otel) is near its limit, or on course to it. Look for a leak.
      - eval_time: 6m
        alertname: LoopscopeHeapNearlyFull
        exp_alerts:
          - exp_labels: { severity: critical, job: sso, instance: a }
            exp_annotations:
              runbook_url: node_modules/loopscope/docs/diagnosis.md#the-heap-is-nearly-full
              summary: What survives collections in the heap of a (sso) is near its limit, or on course to it. Look for a leak.
          - exp_labels: { severity: critical, job: otel, instance: b, thread_id: "2" }
            exp_annotations:
              runbook_url: node_modules/loopscope/docs/diagnosis.md#the-heap-is-nearly-full
              summary: What survives collections in the heap of b (otel) is near its limit, or on course to it. Look for a leak.
      - { eval_time: 10m, alertname: LoopscopeHeapNearlyFull }

  - name: lookups that queue fire, unless the whole pool is full
    interval: 1m
    input_series:
      - series: loopscope_thread_pool_lookup_wait_seconds_bucket{job="sso", instance="a", le="0.1"}
        values: 0+30x20
      - series: loopscope_thread_pool_lookup_wait_seconds_bucket{job="sso", instance="a", le="0.25"}
        values: 0+60x20
      - series: loopscope_thread_pool_lookup_wait_seconds_bucket{job="sso", instance="a", le="+Inf"}
        values: 0+60x20
      - series: loopscope_thread_pool_lookup_wait_seconds_bucket{job="sso", instance="full", le="0.1"}
        values: 0+30x20
      - series: loopscope_thread_pool_lookup_wait_seconds_bucket{job="sso", instance="full", le="0.25"}
        values: 0+60x20
      - series: loopscope_thread_pool_lookup_wait_seconds_bucket{job="sso", instance="full", le="+Inf"}
        values: 0+60x20
      - series: loopscope_thread_pool_wait_seconds_bucket{job="sso", instance="full", le="0.1"}
        values: 0+30x20
      - series: loopscope_thread_pool_wait_seconds_bucket{job="sso", instance="full", le="0.25"}
        values: 0+60x20
      - series: loopscope_thread_pool_wait_seconds_bucket{job="sso", instance="full", le="+Inf"}
        values: 0+60x20
    alert_rule_test:
      - eval_time: 8m
        alertname: LoopscopeLookupsQueue
        exp_alerts:
          - exp_labels: { severity: warning, job: sso, instance: a }
            exp_annotations:
              runbook_url: node_modules/loopscope/docs/diagnosis.md#lookups-queue
              summary: DNS lookups on a (sso) have a p90 wait of 220ms for a thread.
