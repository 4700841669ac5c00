# Needs recording-rules.yml, and Prometheus 2.42 or later for keep_firing_for. The limits are those of
# the in-process rules (docs/alerts.md). `for` exceeds the 2m window, so that no single event fires a rule.
groups:
  - name: loopscope.alerts
    rules:
      # The worst cases come first, and page sooner than the rest. This one has no `for`: it takes over
      # half of five minutes to get here, which the second line also asks of a process that has just begun.
      - alert: LoopscopeBlocked
        expr: |
          process:loopscope_lag_seconds:p50_5m > 1
            unless process:loopscope_stall_seconds:rate5m < 0.5
        keep_firing_for: 3m
        labels:
          severity: critical
        annotations:
          summary: 'The event loop on {{ $labels.instance }} is blocked most of the time, for seconds or more at once.'

      - alert: LoopscopeFleetUnresponsive
        expr: avg by (job) (process:loopscope_unresponsive:bool) > 0.5
        for: 2m
        keep_firing_for: 1m
        labels:
          severity: critical
        annotations:
          summary: 'Most processes of {{ $labels.job }} do not answer scrapes.'

      - alert: LoopscopeFleetLag
        expr: service:loopscope_lag_seconds:p99_2m > 0.1
        for: 5m
        keep_firing_for: 1m
        labels:
          severity: critical
        annotations:
          summary: 'Event loop lag p99 across {{ $labels.job }} is {{ $value | humanizeDuration }}.'

      - alert: LoopscopeCanaryLag
        # A version is a canary while it runs on about half of the processes or fewer.
        expr: |
          version:loopscope_lag_seconds:p99_2m{version!=""}
            > 2 * version:loopscope_lag_seconds:others_p99_2m
            > version:loopscope_lag_seconds:others_p99_2m + 0.005
          and version:loopscope_loops:ratio_2m < 0.55
        for: 5m
        keep_firing_for: 1m
        labels:
          severity: warning
        annotations:
          summary: >-
            Version {{ $labels.version }} of {{ $labels.job }} has a lag p99 of {{ $value | humanizeDuration }},
            over twice that of the other versions.

      - alert: LoopscopeSustainedLag
        expr: process:loopscope_lag_seconds:p99_2m > 0.1
        for: 5m
        keep_firing_for: 1m
        labels:
          severity: warning
        annotations:
          summary: 'Event loop lag p99 on {{ $labels.instance }} is {{ $value | humanizeDuration }}.'

      - alert: LoopscopeSaturation
        expr: process:loopscope_utilization:ratio_2m > 0.9
        for: 5m
        keep_firing_for: 1m
        labels:
          severity: warning
        annotations:
          summary: 'The event loop on {{ $labels.instance }} is busy {{ $value | humanizePercentage }} of the time.'

      - alert: LoopscopeRepeatedStalls
        expr: process:loopscope_stalls:rate2m * 60 > 15
        for: 5m
        keep_firing_for: 1m
        labels:
          severity: warning
        annotations:
          summary: 'The event loop on {{ $labels.instance }} stalls {{ $value | humanize }} times a minute.'

      - alert: LoopscopeMicrotaskStorm
        expr: process:loopscope_storms:rate2m > 1
        for: 5m
        keep_firing_for: 1m
        labels:
          severity: warning
        annotations:
          summary: '{{ $labels.instance }} runs {{ $value | humanize }} microtask storms a second.'

      # A loop that is nearly idle loses little, whatever the share.
      - alert: LoopscopeStarved
        expr: process:loopscope_starved:ratio_2m > 0.25 and process:loopscope_utilization:ratio_2m > 0.2
        for: 5m
        keep_firing_for: 1m
        labels:
          severity: warning
        annotations:
          summary: >-
            The event loop on {{ $labels.instance }} is given no CPU for {{ $value | humanizePercentage }} of its busy time.
            Look at its CPU limit and its neighbours.

      # The loop looks healthy meanwhile. A short burst of jobs is normal, so this takes a tenth of the time.
      - alert: LoopscopeThreadPoolFull
        expr: process:loopscope_thread_pool_wait_seconds:p90_2m > 0.1
        for: 5m
        keep_firing_for: 1m
        labels:
          severity: warning
        annotations:
          summary: >-
            The thread pool on {{ $labels.instance }} has a p90 wait of {{ $value | humanizeDuration }}.
            Hashing, file reads and DNS lookups queue there. Look at UV_THREADPOOL_SIZE.

      # With fewer requests, one or two of them would decide.
      - alert: LoopscopeSlowRoute
        expr: route:loopscope_route_duration_seconds:p99_2m > 1 and route:loopscope_route_requests:rate2m >= 1
        for: 5m
        keep_firing_for: 1m
        labels:
          severity: warning
        annotations:
          summary: '{{ $labels.route }} of {{ $labels.job }} has a p99 of {{ $value | humanizeDuration }}.'

      - alert: LoopscopeFailingRoute
        expr: route:loopscope_route_errors:ratio_2m > 0.05 and route:loopscope_route_requests:rate2m >= 1
        for: 5m
        keep_firing_for: 1m
        labels:
          severity: warning
        annotations:
          summary: '{{ $labels.route }} of {{ $labels.job }} fails {{ $value | humanizePercentage }} of its requests.'

      # For each process, since a new one can mistake its first long polls, and a rollout has new ones throughout.
      # A stopped monitor keeps its last figure.
      - alert: LoopscopeUnansweredRequests
        expr: |
          process_route:loopscope_route_unanswered_requests:max2m > 0
            unless on (job, instance) (loopscope_status{status="stopped"} > 0 or loopscope_status{loopscope_state="stopped"} > 0)
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: >-
            {{ $labels.route }} on {{ $labels.instance }} has {{ $value }} requests that get no answer.
            Look for a lost callback or a pool's client that is not released. The log has the oldest one's ids.

      # A loop that is blocked for good cannot answer a scrape, so its own figures never show it.
      - alert: LoopscopeUnresponsive
        expr: process:loopscope_unresponsive:bool == 1
        for: 2m
        labels:
          severity: warning
        annotations:
          summary: '{{ $labels.instance }} does not answer scrapes. If it is hung, its hang line names the function.'

      - alert: LoopscopeNotMeasuring
        expr: |
          loopscope_status{status=~"degraded|unsupported"} > 0
            or loopscope_status{loopscope_state=~"degraded|unsupported"} > 0
        for: 15m
        labels:
          severity: info
        annotations:
          summary: 'loopscope is {{ or $labels.status $labels.loopscope_state }} on {{ $labels.instance }}. Its log gives the reason.'
