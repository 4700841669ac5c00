# Needs recording-rules.yml, and Prometheus 2.42 or later for keep_firing_for. The limits are those of
# the in-process rules (docs/alerts.md). `for` exceeds the 2m window, so that no single event fires a rule.
# To make each runbook_url a link, replace node_modules/loopscope/docs with where you serve that folder.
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
          runbook_url: node_modules/loopscope/docs/diagnosis.md#one-function-holds-the-loop
          summary: 'The event loop on {{ $labels.instance }} ({{ or $labels.service $labels.job }}) is blocked most of the time, for seconds or more at once.'

      - alert: LoopscopeFleetUnresponsive
        expr: avg by (job, service) (process:loopscope_unresponsive:bool) > 0.5
        for: 2m
        keep_firing_for: 1m
        labels:
          severity: critical
        annotations:
          runbook_url: node_modules/loopscope/docs/diagnosis.md#the-process-stopped-answering
          summary: 'Most processes of {{ or $labels.service $labels.job }} do not answer scrapes.'

      - alert: LoopscopeFleetLag
        expr: service:loopscope_lag_seconds:p99_2m > 0.1
        for: 5m
        keep_firing_for: 1m
        labels:
          severity: critical
        annotations:
          runbook_url: node_modules/loopscope/docs/diagnosis.md#lag-is-up-where-do-i-look
          summary: 'Event loop lag p99 across {{ or $labels.service $labels.job }} is {{ $value | humanizeDuration }}.'

      # Each process works this out, on worker threads too. A fast leak has a minute or two left, and ends in a crash.
      - alert: LoopscopeHeapNearlyFull
        expr: '{__name__=~"loopscope_heap_pressure(_ratio)?"} > 0.8'
        for: 30s
        keep_firing_for: 3m
        labels:
          severity: critical
        annotations:
          runbook_url: node_modules/loopscope/docs/diagnosis.md#the-heap-is-nearly-full
          summary: >-
            What survives collections in the heap of {{ $labels.instance }} ({{ or $labels.service $labels.job }}) is near its limit, or on course to it.
            Look for a leak.

      - alert: LoopscopeCanaryLag
        expr: |
          version:loopscope_lag_seconds:p99_2m
            > 2 * version:loopscope_lag_seconds:others_p99_2m
            > version:loopscope_lag_seconds:others_p99_2m + 0.005
          and version:loopscope_canary:bool == 1
        for: 5m
        keep_firing_for: 1m
        labels:
          severity: warning
        annotations:
          runbook_url: node_modules/loopscope/docs/diagnosis.md#a-new-version-is-worse
          summary: >-
            Version {{ $labels.version }} of {{ or $labels.service $labels.job }} has a lag p99 of {{ $value | humanizeDuration }},
            over twice that of the other versions.

      # When one status gets rarer another gets commoner, so this also sees a canary that sends no 401 at all.
      # The last bound is two standard errors, for the requests of 120 s.
      - alert: LoopscopeCanaryStatuses
        expr: |
          (version_route_status:loopscope_route_statuses:ratio_2m - version_route_status:loopscope_route_statuses:others_ratio_2m)
            > 0.01
            > 2 * sqrt(
              (version_route_status:loopscope_route_statuses:ratio_2m * (1 - version_route_status:loopscope_route_statuses:ratio_2m)
                + version_route_status:loopscope_route_statuses:others_ratio_2m * (1 - version_route_status:loopscope_route_statuses:others_ratio_2m))
              / ignoring (status) group_left version_route:loopscope_route_requests:rate2m / 120)
          and ignoring (status) version_route:loopscope_route_requests:rate2m >= 1
          and on (job, service, version) version:loopscope_canary:bool == 1
        for: 5m
        keep_firing_for: 1m
        labels:
          severity: warning
        annotations:
          runbook_url: node_modules/loopscope/docs/diagnosis.md#a-new-version-is-worse
          summary: >-
            Version {{ $labels.version }} of {{ or $labels.service $labels.job }} ends {{ $value | humanizePercentage }} more of {{ $labels.route }}
            with status {{ $labels.status }} than the other versions do.

      # For each request that ends, since a canary has less traffic.
      - alert: LoopscopeCanaryUnanswered
        expr: |
          version_route:loopscope_route_unanswered_requests:max2m > 0
          and (
            version_route:loopscope_route_unanswered_requests:max2m / version_route:loopscope_route_requests:rate2m
              > 2 * (sum without (version) (version_route:loopscope_route_unanswered_requests:max2m)
                - ignoring (version) group_right version_route:loopscope_route_unanswered_requests:max2m)
                / version_route:loopscope_route_requests:others_rate2m)
          and on (job, service, version) version:loopscope_canary:bool == 1
        for: 5m
        keep_firing_for: 1m
        labels:
          severity: warning
        annotations:
          runbook_url: node_modules/loopscope/docs/diagnosis.md#a-new-version-is-worse
          summary: >-
            Version {{ $labels.version }} of {{ or $labels.service $labels.job }} leaves {{ $value }} requests to {{ $labels.route }} unanswered,
            over twice the share of the other versions.

      # A p90 can leap when it crosses a bucket's bound, so the mean, which is exact, must bear it out.
      - alert: LoopscopeCanaryDuration
        expr: |
          (
            version_route:loopscope_route_duration_seconds:mean_2m > 1.5 * version_route:loopscope_route_duration_seconds:others_mean_2m
            or (
              version_route:loopscope_route_duration_seconds:mean_2m > 1.2 * version_route:loopscope_route_duration_seconds:others_mean_2m
              and version_route:loopscope_route_duration_seconds:p90_2m > 2 * version_route:loopscope_route_duration_seconds:others_p90_2m)
          ) > version_route:loopscope_route_duration_seconds:others_mean_2m + 0.005
          and version_route:loopscope_route_requests:rate2m >= 1
          and on (job, service, version) version:loopscope_canary:bool == 1
        for: 5m
        keep_firing_for: 1m
        labels:
          severity: warning
        annotations:
          runbook_url: node_modules/loopscope/docs/diagnosis.md#a-new-version-is-worse
          summary: >-
            Version {{ $labels.version }} of {{ or $labels.service $labels.job }} takes {{ $value | humanizeDuration }} on average for {{ $labels.route }},
            far longer than the other versions.

      - alert: LoopscopeSustainedLag
        expr: process:loopscope_lag_seconds:p99_2m > 0.1
        for: 5m
        keep_firing_for: 1m
        labels:
          severity: warning
        annotations:
          runbook_url: node_modules/loopscope/docs/diagnosis.md#lag-is-up-where-do-i-look
          summary: 'Event loop lag p99 on {{ $labels.instance }} ({{ or $labels.service $labels.job }}) is {{ $value | humanizeDuration }}.'

      - alert: LoopscopeSaturation
        expr: process:loopscope_utilization:ratio_2m > 0.9
        for: 5m
        keep_firing_for: 1m
        labels:
          severity: warning
        annotations:
          runbook_url: node_modules/loopscope/docs/diagnosis.md#many-short-tasks-fill-the-loop
          summary: 'The event loop on {{ $labels.instance }} ({{ or $labels.service $labels.job }}) is busy {{ $value | humanizePercentage }} of the time.'

      - alert: LoopscopeRepeatedStalls
        expr: process:loopscope_stalls:rate2m * 60 > 15
        for: 5m
        keep_firing_for: 1m
        labels:
          severity: warning
        annotations:
          runbook_url: node_modules/loopscope/docs/diagnosis.md#one-function-holds-the-loop
          summary: 'The event loop on {{ $labels.instance }} ({{ or $labels.service $labels.job }}) stalls {{ $value | humanize }} times a minute.'

      - alert: LoopscopeMicrotaskStorm
        expr: process:loopscope_storms:rate2m > 1
        for: 5m
        keep_firing_for: 1m
        labels:
          severity: warning
        annotations:
          runbook_url: node_modules/loopscope/docs/diagnosis.md#a-chain-of-awaits-never-yields
          summary: '{{ $labels.instance }} ({{ or $labels.service $labels.job }}) runs {{ $value | humanize }} microtask storms a second.'

      # A loop that is nearly idle loses little, whatever the share.
      - alert: LoopscopeStarved
        expr: process:loopscope_starved:ratio_2m > 0.25 and process:loopscope_utilization:ratio_2m > 0.2
        for: 5m
        keep_firing_for: 1m
        labels:
          severity: warning
        annotations:
          runbook_url: node_modules/loopscope/docs/diagnosis.md#the-process-gets-no-cpu
          summary: >-
            The event loop on {{ $labels.instance }} ({{ or $labels.service $labels.job }}) is given no CPU for {{ $value | humanizePercentage }} of its busy time.
            Look at its CPU limit and its neighbours.

      # The loop looks healthy meanwhile. A short burst of jobs is normal, so this takes a tenth of the time.
      - alert: LoopscopeThreadPoolFull
        expr: process:loopscope_thread_pool_wait_seconds:p90_2m > 0.1
        for: 5m
        keep_firing_for: 1m
        labels:
          severity: warning
        annotations:
          runbook_url: node_modules/loopscope/docs/diagnosis.md#the-thread-pool-is-full
          summary: >-
            The thread pool on {{ $labels.instance }} ({{ or $labels.service $labels.job }}) has a p90 wait of {{ $value | humanizeDuration }}.
            Hashing, file reads and DNS lookups queue there. Look at UV_THREADPOOL_SIZE.

      # Lookups may use only half of the pool, so they can queue while other jobs do not.
      - alert: LoopscopeLookupsQueue
        expr: |
          process:loopscope_thread_pool_lookup_wait_seconds:p90_2m > 0.1
            unless process:loopscope_thread_pool_wait_seconds:p90_2m > 0.1
        for: 5m
        keep_firing_for: 1m
        labels:
          severity: warning
        annotations:
          runbook_url: node_modules/loopscope/docs/diagnosis.md#lookups-queue
          summary: 'DNS lookups on {{ $labels.instance }} ({{ or $labels.service $labels.job }}) have a p90 wait of {{ $value | humanizeDuration }} for a thread.'

      # With fewer requests, one or two of them would decide.
      - alert: LoopscopeSlowRoute
        expr: route:loopscope_route_duration_seconds:p99_2m > 1 and route:loopscope_route_requests:rate2m >= 1
        for: 5m
        keep_firing_for: 1m
        labels:
          severity: warning
        annotations:
          runbook_url: node_modules/loopscope/docs/diagnosis.md#one-route-is-slow
          summary: '{{ $labels.route }} of {{ or $labels.service $labels.job }} has a p99 of {{ $value | humanizeDuration }}.'

      - alert: LoopscopeFailingRoute
        expr: route:loopscope_route_errors:ratio_2m > 0.05 and route:loopscope_route_requests:rate2m >= 1
        for: 5m
        keep_firing_for: 1m
        labels:
          severity: warning
        annotations:
          runbook_url: node_modules/loopscope/docs/diagnosis.md#a-route-fails-or-gives-no-answer
          summary: '{{ $labels.route }} of {{ or $labels.service $labels.job }} fails {{ $value | humanizePercentage }} of its requests.'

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
          runbook_url: node_modules/loopscope/docs/diagnosis.md#a-route-fails-or-gives-no-answer
          summary: >-
            {{ $labels.route }} on {{ $labels.instance }} ({{ or $labels.service $labels.job }}) has {{ $value }} requests that get no answer.
            Look for a lost callback or a pool's client that is not released. The log has the oldest one's ids.

      # A loop that is blocked for good cannot answer a scrape, so its own figures never show it.
      - alert: LoopscopeUnresponsive
        expr: process:loopscope_unresponsive:bool == 1
        for: 2m
        labels:
          severity: warning
        annotations:
          runbook_url: node_modules/loopscope/docs/diagnosis.md#the-process-stopped-answering
          summary: '{{ $labels.instance }} ({{ or $labels.service $labels.job }}) does not answer scrapes. If it is hung, its hang line names the function.'

      # `degraded` also stands for a missing sampler or missing scheduler files, which nobody on call can mend.
      # Every iteration gives `close` some time, unless the phases are merged or nothing is measured.
      - alert: LoopscopeNotMeasuring
        expr: |
          (loopscope_status{status=~"degraded|unsupported"} > 0 or loopscope_status{loopscope_state=~"degraded|unsupported"} > 0)
            unless ignoring (status, loopscope_state, phase, loopscope_phase_name) (
              rate({__name__=~"loopscope_phase(_time)?(_seconds)?_total", phase="close"}[2m]) > 0
              or rate({__name__=~"loopscope_phase(_time)?(_seconds)?_total", loopscope_phase_name="close"}[2m]) > 0)
        for: 15m
        labels:
          severity: info
        annotations:
          runbook_url: node_modules/loopscope/docs/diagnosis.md#a-figure-is-null-or-a-stack-is-missing
          summary: 'loopscope does not measure phases or lag on {{ $labels.instance }} ({{ or $labels.service $labels.job }}). Its log gives the reason.'
