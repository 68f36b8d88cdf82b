import { Counter, Gauge, Histogram, type Registry } from 'prom-client';

export interface MetricSpec {
  name: string;
  help: string;
  labelNames?: readonly string[];
}

export interface GaugeReading {
  labels?: Record<string, string>;
  value: number;
}

// Several workers, pools or singletons may share a registry, so each of these returns the metric that is already there.

export function counter(registry: Registry, spec: MetricSpec): Counter {
  return (
    (registry.getSingleMetric(spec.name) as Counter | undefined) ?? new Counter({ ...spec, registers: [registry] })
  );
}

export function histogram(registry: Registry, spec: MetricSpec & { buckets: number[] }): Histogram {
  const existing = registry.getSingleMetric(spec.name) as Histogram | undefined;
  return existing ?? new Histogram({ ...spec, registers: [registry] });
}

type Reader = () => number | GaugeReading[];
const readersOf = new WeakMap<object, Set<Reader>>();

/** A gauge that is read at each scrape, as the sum of all who report it. Returns the function that stops reporting. */
export function reportGauge(registry: Registry, spec: MetricSpec, read: Reader): () => void {
  const gauge = registry.getSingleMetric(spec.name) ?? new Gauge({ ...spec, registers: [registry], collect });
  const readers = readersOf.get(gauge) ?? new Set();
  readersOf.set(gauge, readers.add(read));
  return () => readers.delete(read);
}

function collect(this: Gauge): void {
  this.reset();
  for (const read of readersOf.get(this) ?? []) {
    const reading = read();
    for (const { labels = {}, value } of typeof reading === 'number' ? [{ value: reading }] : reading) {
      this.inc(labels, value);
    }
  }
}
