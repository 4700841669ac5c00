import type { MetricProducer } from '@opentelemetry/sdk-metrics'

export interface ProducerOptions {
  /** A reader does not tell its producers which it prefers. Default `'cumulative'`. */
  temporality?: 'cumulative' | 'delta'
  /** `'explicit'` has the Prometheus exporter's buckets, which the shipped rules need. Default `'exponential'`. */
  histograms?: 'exponential' | 'explicit'
}

/** For a MetricReader's `metricProducers`. Give each reader a producer of its own. */
export function producer(options?: ProducerOptions): MetricProducer
