/** What is used of a Registry of prom-client or `@prometheus-io/client`. */
export interface Registry {
  registerMetric(metric: any): void
  getSingleMetric(name: string): unknown
  readonly contentType?: string
}

/** Adds loopscope's metrics to a registry. Doing so twice changes nothing. */
export function register(registry: Registry): void

/** The same metrics in Prometheus's text format, with no client library. */
export function text(): string

/** The Content-Type header for `text()`. */
export const contentType: string

/** In the main thread: also export the workers that call `reportToMain()`. */
export function includeWorkers(): void

/**
 * In a worker thread: lets the main thread read its figures, even while it is blocked. Workers of
 * one `pool` (default `'worker'`) are added up, under the label `thread`. Only a worker's first
 * call counts, and in the main thread it does nothing.
 */
export function reportToMain(pool?: string): void
