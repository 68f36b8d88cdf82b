// The entry of the process in which one contender runs once.
import { Redis } from 'ioredis';
import { Registry } from 'prom-client';
import { infoField, type Run, type Scenario } from '../harness.js';
import { startProfiling } from './profiler.js';
import type { Assignment, Outcome } from './protocol.js';

const assignment = JSON.parse(process.argv[2] ?? '') as Assignment;
const connection = { host: '127.0.0.1', port: assignment.port };
const redis = new Redis(connection);
const outcome: Outcome = { figures: {}, notes: [] };

function readClocks() {
  const { user, system } = process.cpuUsage();
  const redisMicros = redis
    .info('cpu')
    .then((info) => (infoField(info, 'used_cpu_user') + infoField(info, 'used_cpu_sys')) * 1e6);
  return { millis: performance.now(), nodeMicros: user + system, redisMicros };
}

const measure: Run['measure'] = async (count, work) => {
  // The garbage of setting up is not part of the work.
  globalThis.gc?.();
  const profiling = assignment.profile ? await startProfiling(redis, assignment.profile) : undefined;
  let start = readClocks();
  await work(() => {
    profiling?.restart();
    start = readClocks();
  });
  const end = readClocks();
  const millis = end.millis - start.millis;
  outcome.figures.rate = (count * 1000) / millis;
  outcome.figures['Node µs'] = (end.nodeMicros - start.nodeMicros) / count;
  outcome.figures['Redis µs'] = ((await end.redisMicros) - (await start.redisMicros)) / count;
  if (profiling) outcome.notes = await profiling.stop(count);
  return millis;
};

process.once('disconnect', () => process.exit(1));

const { default: scenarios } = (await import(assignment.file)) as { default: Scenario[] };
const scenario = scenarios.find(({ name }) => name === assignment.scenario);
const scaled = (amount: number) => Math.max(1, Math.round(amount * assignment.scale));
await redis.ping();
await scenario?.contenders[assignment.contender]?.({
  size: scaled(scenario.size),
  scaled,
  options: { redis: `redis://${connection.host}:${connection.port}`, registry: new Registry() },
  connection,
  redis,
  measure,
  record: (figure, value) => void (outcome.figures[figure] = value),
});
// Some peers leave timers behind.
process.send?.(outcome, () => process.exit(0));
