import { createHash, randomUUID } from 'node:crypto';
import { checkName, checkOptions, derivedId, DroverError, firstSlot, idSuffix, shardOf, startsNow } from '@drover/core';
import { SERIES_OPTIONS, RUN_OPTIONS, toSeriesRules } from '@drover/core';
import type { QueueRef, Recurrence, SeriesOptions, SeriesRules, TaskRef } from '@drover/core';
import type { Engine } from '../engine.js';
import type { Shard, StoredQueue } from '../layout.js';
import { toStoreArguments, type NewTask } from '../new-task.js';
import { prepareTask } from '../prepare-task.js';
import { readSchedules, scheduleScript } from './record.js';

/** A checked series that is ready to be stored. */
export interface NewSeries {
  queue: QueueRef;
  name: string | undefined;
  rules: SeriesRules;
  task: NewTask;
}

const put = scheduleScript('put');
const REPLICA_PATIENCE = 2000;

export async function prepareSeries(
  recurrence: Recurrence,
  task: TaskRef<never>,
  input: unknown,
  options: SeriesOptions = {},
  maxDataSize: number,
): Promise<NewSeries> {
  checkOptions(options, [...SERIES_OPTIONS, ...RUN_OPTIONS], 'the options of a series');
  const rules = toSeriesRules(recurrence, options);
  const name = options.name === undefined ? undefined : checkName(options.name, 'The schedule name');
  const runOptions = Object.fromEntries(Object.entries(options).filter(([key]) => RUN_OPTIONS.includes(key)));
  const prepared = await prepareTask(task, input, runOptions, maxDataSize);
  // Runs for years to come are no part of the request that happened to register them.
  return { queue: prepared.queue, name, rules, task: { ...prepared.task, trace: undefined } };
}

/** Stores the series unless it is there as it is, and returns its id. */
export async function registerSeries(
  engine: Engine,
  series: NewSeries,
  { declared = false, replicas = 0 } = {},
): Promise<string> {
  const { rules } = series;
  const identity = identityOf(series);
  const queue = await engine.queues.resolve(series.queue);
  const { now, found } = await findSeries(engine, queue, identity);
  const shard = chooseShard(queue, series, identity, found?.shard);
  const id = seriesId(shard, identity);
  const fields = toFields(id, series);

  const isAsStored = found?.digest === fields.digest && found.startAt === fields.startAt && !found.error;
  if (isAsStored && Boolean(found.declared) === declared && replicas === 0) return id;
  // If Redis has lost the queue's entry, no scheduler would look here.
  if (!found) await engine.queues.register(series.queue);

  // `new Date()` on a machine whose clock is a little ahead of Redis's still means "now".
  const meansNow = startsNow(rules, now) || startsNow(rules, Date.now());
  const args = { id, fields, declared, first: firstSlot(rules, now), startsNow: meansNow };
  await engine.connection.send(async (client) => {
    if (replicas === 0) return put.run(client, shard, args);
    const [, copies] = await put.runAndWait(client, shard, args, replicas, REPLICA_PATIENCE);
    if (copies >= replicas) return undefined;
    const message = `The series reached the primary but only ${copies} of ${replicas} replicas. Register it again.`;
    throw new DroverError('OUTCOME_UNKNOWN', message);
  });
  return id;
}

export const namedIdentity = (name: string) => `name\n${name}`;

function seriesId(shard: Shard, identity: string): string {
  return derivedId(idSuffix(shard.queue, shard.index, 'series'), identity);
}

/** A series with a key lives in that key's shard, so its identity alone does not say where it is. */
export async function findSeries(engine: Engine, queue: StoredQueue, identity: string) {
  const replies = await Promise.all(
    queue.shards.map(async (shard) => {
      const ids = [seriesId(shard, identity)];
      const { now, schedules } = await readSchedules(engine, shard, ['digest', 'startAt', 'declared'], { ids });
      return { now, found: schedules[0] && { ...schedules[0], shard } };
    }),
  );
  return replies.find(({ found }) => found) ?? (replies[0] as (typeof replies)[number]);
}

/** A value that changes when the shard loses its data, and only then. */
export async function shardEpoch({ connection }: Engine, shard: Shard): Promise<string> {
  const key = `${shard.own}schedule-epoch`;
  const fresh = randomUUID();
  // The read comes first because it also works at maxmemory.
  return connection.send(
    async (client) => (await client.get(key)) ?? (await client.set(key, fresh, 'NX', 'GET')) ?? fresh,
  );
}

function chooseShard({ name, shards }: StoredQueue, { task }: NewSeries, identity: string, current?: Shard): Shard {
  const wanted = shards[shardOf(task.key ?? identity, shards.length)] ?? shards[0];
  if (!current || current === wanted || task.key === undefined) return current ?? wanted;
  const message = `The series' new key belongs to another shard of queue "${name}" than the series. Dequeue it first, or give it a new name.`;
  throw new DroverError('CONFLICT', message);
}

function identityOf({ name, rules, task }: NewSeries): string {
  return name === undefined ? `task\n${task.name}\n${periodOf(rules)}\n${canonical(task.data)}` : namedIdentity(name);
}

function periodOf({ every, cron, timezone }: SeriesRules): string {
  return every === undefined ? `${cron} ${timezone}` : String(every);
}

function toFields(id: string, { name = '', rules, task: newTask }: NewSeries) {
  const [task, data, options, priority, links] = toStoreArguments({ ...newTask, series: id });
  const extra = JSON.stringify(links);
  // put.lua judges startAt by itself.
  const definition = [task, canonical(data), options, priority, extra, { ...rules, startAt: undefined }];
  return {
    label: `${name || task}\n${id}`,
    name,
    task,
    rules: JSON.stringify(rules),
    period: periodOf(rules),
    startAt: String(rules.startAt ?? ''),
    data,
    options,
    priority,
    extra,
    digest: createHash('sha256').update(JSON.stringify(definition)).digest('base64url').slice(0, 22),
  };
}

/** The order in which an input's properties were written does not make it another input. */
function canonical(data: string): string {
  const sorted = (_: string, value: unknown) =>
    typeof value === 'object' && value !== null && !Array.isArray(value)
      ? Object.fromEntries(Object.entries(value).sort(([a], [b]) => (a < b ? -1 : 1)))
      : value;
  return data && JSON.stringify(JSON.parse(data, sorted));
}
