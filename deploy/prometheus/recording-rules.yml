# A service is a `job` together with the `service` label, if there is one. thread="" selects main
# threads: a worker pool is meant to be busy. The 2m windows need a scrape interval of 30s or less.
#
# The patterns match the Prometheus exporter's names, and OpenTelemetry's with or without the unit
# suffix. There, a worker thread has a thread_id.
groups:
  - name: loopscope.recording
    rules:
      - record: process:loopscope_lag_seconds:p99_2m
        expr: histogram_quantile(0.99, rate({__name__=~"loopscope_lag(_seconds)?_bucket", thread="", thread_id=""}[2m]))

      # A process that is blocked for two minutes at a time leaves no two samples in 2m, but does in 5m.
      - record: process:loopscope_lag_seconds:p50_5m
        expr: histogram_quantile(0.5, rate({__name__=~"loopscope_lag(_seconds)?_bucket", thread="", thread_id=""}[5m]))

      - record: process:loopscope_stall_seconds:rate5m
        expr: rate({__name__=~"loopscope_stall(_time)?(_seconds)?_total", thread="", thread_id=""}[5m])

      # For targets that were exporting within the hour: 1 if the last scrape failed, or most recent ones did.
      - record: process:loopscope_unresponsive:bool
        expr: |
          (up * avg_over_time(up[5m]) < bool 0.5)
            * on (job, instance) group_left (service)
          topk by (job, instance) (1, group by (job, instance, service) (last_over_time(loopscope_status[1h])))

      - record: process:loopscope_busy_seconds:rate2m
        expr: sum without (phase, loopscope_phase_name) (rate({__name__=~"loopscope_phase(_time)?(_seconds)?_total", thread="", thread_id=""}[2m]))

      # Of measured time, so it also holds for the sum of a cluster's workers.
      - record: process:loopscope_utilization:ratio_2m
        expr: |
          process:loopscope_busy_seconds:rate2m
            / (process:loopscope_busy_seconds:rate2m + rate({__name__=~"loopscope_wait(_time)?(_seconds)?_total", thread="", thread_id=""}[2m]))

      - record: process:loopscope_stalls:rate2m
        expr: sum without (cause, loopscope_stall_cause) (rate(loopscope_stalls_total{thread="", thread_id=""}[2m]))

      - record: process:loopscope_large_drains:rate2m
        expr: rate(loopscope_large_drains_total{thread="", thread_id=""}[2m])

      - record: process:loopscope_storms:rate2m
        expr: rate(loopscope_storms_total{thread="", thread_id=""}[2m])

      # The share of busy time in which the loop was ready to run, and was given no CPU.
      - record: process:loopscope_starved:ratio_2m
        expr: |
          rate({__name__=~"loopscope_starved(_time)?(_seconds)?_total", thread="", thread_id=""}[2m])
            / process:loopscope_busy_seconds:rate2m

      - record: version:loopscope_lag_seconds_bucket:rate2m
        expr: sum by (job, service, version, le) (rate({__name__=~"loopscope_lag(_seconds)?_bucket", thread="", thread_id=""}[2m]))

      - record: service:loopscope_lag_seconds_bucket:rate2m
        expr: sum without (version) (version:loopscope_lag_seconds_bucket:rate2m)

      - record: service:loopscope_lag_seconds:p99_2m
        expr: histogram_quantile(0.99, service:loopscope_lag_seconds_bucket:rate2m)

      - record: version:loopscope_lag_seconds:p99_2m
        expr: histogram_quantile(0.99, version:loopscope_lag_seconds_bucket:rate2m)

      # For each version, the p99 of all the others together. NaN while there is only one.
      - record: version:loopscope_lag_seconds:others_p99_2m
        expr: |
          histogram_quantile(0.99,
            service:loopscope_lag_seconds_bucket:rate2m
              - ignoring (version) group_right version:loopscope_lag_seconds_bucket:rate2m)

      # Each loop adds the same count a second, so this is the version's share of the processes.
      - record: version:loopscope_loops:ratio_2m
        expr: |
          sum without (le) (version:loopscope_lag_seconds_bucket:rate2m{le="+Inf"})
            / ignoring (version) group_left
          sum without (le) (service:loopscope_lag_seconds_bucket:rate2m{le="+Inf"})

      # A version is a canary while it runs on about half of the processes or fewer.
      - record: version:loopscope_canary:bool
        expr: version:loopscope_loops:ratio_2m{version!=""} < bool 0.55

      # A route counts on whichever thread it runs. OpenTelemetry's attribute becomes the label `route`.
      - record: version_route:loopscope_route_duration_seconds_bucket:rate2m
        expr: |
          sum by (job, service, version, route, le) (label_replace(
            rate({__name__=~"loopscope_route_duration(_seconds)?_bucket"}[2m]), "route", "$1", "loopscope_route_name", "(.+)"))

      - record: route:loopscope_route_duration_seconds_bucket:rate2m
        expr: sum without (version) (version_route:loopscope_route_duration_seconds_bucket:rate2m)

      - record: route:loopscope_route_duration_seconds:p99_2m
        expr: histogram_quantile(0.99, route:loopscope_route_duration_seconds_bucket:rate2m)

      - record: version_route:loopscope_route_requests:rate2m
        expr: |
          sum by (job, service, version, route) (label_replace(
            rate(loopscope_route_requests_total[2m]), "route", "$1", "loopscope_route_name", "(.+)"))

      - record: route:loopscope_route_requests:rate2m
        expr: sum without (version) (version_route:loopscope_route_requests:rate2m)

      - record: route:loopscope_route_errors:ratio_2m
        expr: |
          sum by (job, service, route) (label_replace(
            rate(loopscope_route_errors_total[2m]), "route", "$1", "loopscope_route_name", "(.+)"))
            / route:loopscope_route_requests:rate2m

      # Each process tells these from long polls and streams. Stuck requests come and go as their clients give up.
      - record: process_route:loopscope_route_unanswered_requests:max2m
        expr: |
          sum by (job, service, version, instance, route) (label_replace(
            max_over_time(loopscope_route_unanswered_requests[2m]), "route", "$1", "loopscope_route_name", "(.+)"))

      # Weighted by time, like lag. Only a process's main thread exports it.
      - record: process:loopscope_thread_pool_wait_seconds:p90_2m
        expr: histogram_quantile(0.9, rate({__name__=~"loopscope_thread_pool_wait(_seconds)?_bucket"}[2m]))

      - record: process:loopscope_thread_pool_lookup_wait_seconds:p90_2m
        expr: histogram_quantile(0.9, rate({__name__=~"loopscope_thread_pool_lookup_wait(_seconds)?_bucket"}[2m]))

      # The rest sets each version's routes against those of all other versions together, which are NaN while there is
      # only one.
      - record: version_route:loopscope_route_requests:others_rate2m
        expr: route:loopscope_route_requests:rate2m - ignoring (version) group_right version_route:loopscope_route_requests:rate2m

      - record: version_route_status:loopscope_route_statuses:rate2m
        expr: |
          sum by (job, service, version, route, status) (label_replace(label_replace(
            rate(loopscope_route_statuses_total[2m]),
            "route", "$1", "loopscope_route_name", "(.+)"), "status", "$1", "loopscope_route_status", "(.+)"))

      - record: version_route_status:loopscope_route_statuses:ratio_2m
        expr: version_route_status:loopscope_route_statuses:rate2m / ignoring (status) group_left version_route:loopscope_route_requests:rate2m

      - record: version_route_status:loopscope_route_statuses:others_ratio_2m
        expr: |
          (sum without (version) (version_route_status:loopscope_route_statuses:rate2m)
            - ignoring (version) group_right version_route_status:loopscope_route_statuses:rate2m)
            / ignoring (status) group_left version_route:loopscope_route_requests:others_rate2m

      - record: version_route:loopscope_route_unanswered_requests:max2m
        expr: sum without (instance) (process_route:loopscope_route_unanswered_requests:max2m)

      - record: version_route:loopscope_route_duration_seconds_sum:rate2m
        expr: |
          sum by (job, service, version, route) (label_replace(
            rate({__name__=~"loopscope_route_duration(_seconds)?_sum"}[2m]), "route", "$1", "loopscope_route_name", "(.+)"))

      - record: version_route:loopscope_route_duration_seconds:mean_2m
        expr: version_route:loopscope_route_duration_seconds_sum:rate2m / version_route:loopscope_route_requests:rate2m

      - record: version_route:loopscope_route_duration_seconds:others_mean_2m
        expr: |
          (sum without (version) (version_route:loopscope_route_duration_seconds_sum:rate2m)
            - ignoring (version) group_right version_route:loopscope_route_duration_seconds_sum:rate2m)
            / version_route:loopscope_route_requests:others_rate2m

      - record: version_route:loopscope_route_duration_seconds:p90_2m
        expr: histogram_quantile(0.9, version_route:loopscope_route_duration_seconds_bucket:rate2m)

      - record: version_route:loopscope_route_duration_seconds:others_p90_2m
        expr: |
          histogram_quantile(0.9,
            route:loopscope_route_duration_seconds_bucket:rate2m
              - ignoring (version) group_right version_route:loopscope_route_duration_seconds_bucket:rate2m)
