import type { MetricProducer } from '@opentelemetry/sdk-metrics'

export interface ProducerOptions {
  /** A reader does not tell its producers which it prefers. Default `'cumulative'`. */
  temporality?: 'cumulative' | 'delta'
}

/** For a MetricReader's `metricProducers`. Give each reader a producer of its own. */
export function producer(options?: ProducerOptions): MetricProducer
