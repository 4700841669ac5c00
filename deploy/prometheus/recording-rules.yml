# A service is a `job` together with the `service` label, if there is one. thread="" selects main
# threads: a worker pool is meant to be busy. The 2m windows need a scrape interval of 30s or less.
groups:
  - name: loopscope.recording
    rules:
      - record: process:loopscope_lag_seconds:p99_2m
        expr: histogram_quantile(0.99, rate(loopscope_lag_seconds_bucket{thread=""}[2m]))

      - record: process:loopscope_busy_seconds:rate2m
        expr: sum without (phase) (rate(loopscope_phase_seconds_total{thread=""}[2m]))

      # Of measured time, so it also holds for the sum of a cluster's workers.
      - record: process:loopscope_utilization:ratio_2m
        expr: |
          process:loopscope_busy_seconds:rate2m
            / (process:loopscope_busy_seconds:rate2m + rate(loopscope_wait_seconds_total{thread=""}[2m]))

      - record: process:loopscope_stalls:rate2m
        expr: sum without (cause) (rate(loopscope_stalls_total{thread=""}[2m]))

      - record: process:loopscope_large_drains:rate2m
        expr: rate(loopscope_large_drains_total{thread=""}[2m])

      - record: version:loopscope_lag_seconds_bucket:rate2m
        expr: sum by (job, service, version, le) (rate(loopscope_lag_seconds_bucket{thread=""}[2m]))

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

      # Each loop adds one second a second, so this is the version's share of the processes.
      - record: version:loopscope_loops:ratio_2m
        expr: |
          sum without (le) (version:loopscope_lag_seconds_bucket:rate2m{le="+Inf"})
            / ignoring (version) group_left
          sum without (le) (service:loopscope_lag_seconds_bucket:rate2m{le="+Inf"})
