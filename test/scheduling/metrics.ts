import { createRequire } from 'node:module';

const { Registry } = createRequire(new URL('../../packages/core/', import.meta.url))('prom-client');

export const newRegistry = () => new Registry();

/** The sum of a metric's samples. */
export async function metric(registry, name) {
  const { values } = await registry.getSingleMetric(name).get();
  return values.reduce((sum, { value }) => sum + value, 0);
}
