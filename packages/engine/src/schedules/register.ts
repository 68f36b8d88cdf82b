import { randomUUID } from 'node:crypto';
import {
  derivedId,
  DroverError,
  firstSlot,
  idSuffix,
  notForWorkflows,
  shardOf,
  slotFrom,
  startsNow,
} from '@drover/core';
import type { Cipher, PreparedSeries, SeriesRules } from '@drover/core';
import { sealTask } from '../encryption/tasks.js';
import type { Engine } from '../engine.js';
import { toStoreArguments, type NewTask } from '../enqueue/new-task.js';
import { redisKey } from '../layout/keys.js';
import type { Shard, StoredQueue } from '../layout/shards.js';
import { isServedAsWorkflow } from '../queues/settings.js';
import { script } from '../scripts/script.js';
import { readOptions } from '../tasks/stored-options.js';
import { attempt, keyIn, parseJson, type Links } from '../tasks/task-reader.js';
import { digestOf, identityOf, isSameData, keyOf, periodOf, sortedJson, twinDigestOf } from './identity.js';
import { readSchedules, type StoredSchedule } from './record.js';
import { findTwin } from './twins.js';

const FOUND_FIELDS = [
  'digest',
  'startAt',
  'declared',
  'endedAt',
  'rules',
  'period',
  'slot',
  'extra',
  'sealedWith',
] as const;
type Found = StoredSchedule<(typeof FOUND_FIELDS)[number]> & { shard: Shard };

const put = script<boolean>('schedules/put');
const REPLICA_PATIENCE = 2000;

/** Stores the series unless it is there as it is, and returns its id. This also mends a damaged record, so it trips over none. */
export async function registerSeries(
  engine: Engine,
  series: PreparedSeries,
  { declared = false, replicas = 0 } = {},
): Promise<string> {
  await engine.gate.admitAfresh();
  const queue = await engine.queues.resolve(series.queue);
  const { unlessWorkflow, ...task } = series.task;
  if (unlessWorkflow && (await isServedAsWorkflow(engine, queue, task.name))) throw notForWorkflows(task);
  for (;;) {
    const id = await tryToRegister(engine, queue, { ...series, task }, declared, replicas);
    if (id) return id;
  }
}

/** Returns nothing if another process came between the reading and the writing. */
async function tryToRegister(
  engine: Engine,
  queue: StoredQueue,
  series: PreparedSeries,
  declared: boolean,
  replicas: number,
) {
  const { rules } = series;
  const key = keyOf(series);
  const [identity, twinDigest] = [identityOf(key), twinDigestOf(key)];
  const { now, found: itself } = await findSeries(engine, queue, identity);
  const twin = !itself && twinDigest ? await findTwin(engine, queue, twinDigest) : undefined;
  const found = twin ? (await readSeries(engine, twin.shard, twin.id)).found : itself;

  // Twins meet in one shard, where only the first is stored.
  const wanted = queue.shards[shardOf(series.task.key ?? (twinDigest || identity), queue.shards.length)] as Shard;
  const shard = found?.shard ?? wanted;
  const id = found?.id ?? seriesId(shard, identity);
  let task = found && shard !== wanted ? awayFromItsKey(series.task, found) : series.task;
  if (found && (twin || found.endedAt)) task = await inStoredOrder(engine, task, found);
  const fields = { ...toFields(engine.cipher, id, { ...series, task }), twinDigest };

  const reworded = found && rewording(rules, found, fields);
  const isAsStored = found?.digest === fields.digest && found.startAt === fields.startAt && !found.error && !reworded;
  // So an old secret drains away. A client that only reads leaves a sealed record as it is, until encryption is turned off.
  const mayReseal = fields.sealedWith !== undefined || !engine.record.isEncrypted;
  const needsResealing = mayReseal && fields.sealedWith !== found?.sealedWith;
  if (isAsStored && !needsResealing && Boolean(found.declared) === declared && replicas === 0) return id;
  // If Redis has lost the queue's entry, no scheduler would look here.
  if (!found) await engine.queues.register(series.queue);

  // `new Date()` on a machine whose clock is a little ahead of Redis's still means "now".
  const meansNow = startsNow(rules, now) || startsNow(rules, Date.now());
  const args = { id, fields, declared, first: firstSlot(rules, now), startsNow: meansNow, reworded };
  const isStored = await engine.connection.send(async (client) => {
    if (replicas === 0) return put.run(client, shard, args);
    const [reply, copies] = await put.runAndWait(client, shard, args, replicas, REPLICA_PATIENCE);
    if (!reply || copies >= replicas) return reply;
    const message = `The series reached the primary but only ${copies} of ${replicas} replicas. Register it again.`;
    throw new DroverError('OUTCOME_UNKNOWN', message);
  });
  return isStored ? id : undefined;
}

function seriesId(shard: Shard, identity: string): string {
  return derivedId(idSuffix(shard.queue, shard.index, 'series'), identity);
}

/** A series with a key lives in that key's shard, so its identity alone does not say where it is. */
export async function findSeries(engine: Engine, queue: StoredQueue, identity: string) {
  const replies = await Promise.all(queue.shards.map((shard) => readSeries(engine, shard, seriesId(shard, identity))));
  return replies.find(({ found }) => found) ?? (replies[0] as (typeof replies)[number]);
}

async function readSeries(engine: Engine, shard: Shard, id: string): Promise<{ now: number; found?: Found }> {
  const { now, schedules } = await readSchedules(engine, shard, FOUND_FIELDS, { ids: [id] });
  return { now, found: schedules[0] && { ...schedules[0], shard } };
}

/** A value that changes when the shard loses its data, and only then. */
export async function shardEpoch({ connection, errands }: Engine, shard: Shard): Promise<string> {
  const key = redisKey(shard, 'scheduleEpoch');
  const fresh = randomUUID();
  // The read comes first because it also works at maxmemory.
  const stored = await errands.read<string | null>('get', key);
  return stored ?? (await connection.send((client) => client.set(key, fresh, 'NX', 'GET'))) ?? fresh;
}

/** A series cannot leave its shard. Its tasks can: a worker moves those whose key has no group yet. */
function awayFromItsKey(task: NewTask, { extra, shard }: Found): NewTask {
  if (task.key === undefined) return task;
  const storedKey = keyIn(parseJson<{ links?: Links }>(extra)?.links ?? {});
  if ((storedKey ?? task.key) === task.key) return { ...task, keyLimits: undefined };
  const message = `The series' new key belongs to another shard of queue "${shard.queue}" than the series. Dequeue it first, or give it a new name.`;
  throw new DroverError('CONFLICT', message);
}

/** An input or `meta` that differs only in its order is no change, and must not begin an ended series again. */
async function inStoredOrder(engine: Engine, task: NewTask, { id, shard }: Found): Promise<NewTask> {
  const [stored] = (await readSchedules(engine, shard, ['data', 'options'], { ids: [id] })).schedules;
  const prefer = (text: string | undefined, given = '') => {
    const kept = text && attempt(() => engine.cipher.open(text));
    return kept !== undefined && attempt(() => isSameData(kept, given)) ? kept : undefined;
  };
  const meta = attempt(() => readOptions(stored?.options ?? '{}', false).meta);
  return { ...task, data: prefer(stored?.data, task.data) ?? task.data, meta: prefer(meta, task.meta) ?? task.meta };
}

/** Where its next run goes, if the same cron was stored by a release that gave it more days. */
function rewording(rules: SeriesRules, { rules: stored, slot, period }: Found, fields: { period: string }) {
  if (rules.written === undefined || slot === undefined || period !== fields.period) return undefined;
  if (parseJson<SeriesRules>(stored)?.written !== undefined) return undefined;
  return Number(slot) > 0 ? { from: slot, to: slotFrom(rules, 0, Number(slot)) } : undefined;
}

/** The digest is of the plain texts, so neither a fresh nonce nor a new secret is a change. */
function toFields(cipher: Cipher, id: string, { name = '', rules, task: newTask }: PreparedSeries) {
  const [task, data, options, priority, links] = toStoreArguments({ ...newTask, series: id });
  const [, storedData, storedOptions] = toStoreArguments(sealTask(cipher, newTask));
  const extra = JSON.stringify(links);
  // put.lua judges startAt by itself. The cron counts as it was written, so that all releases see the same definition.
  const { written, bothDays: _, ...given } = rules;
  const timing = { ...given, ...(written && { cron: written }), startAt: undefined };
  return {
    label: `${name || task}\n${id}`,
    name,
    task,
    rules: JSON.stringify(rules),
    period: periodOf(rules),
    startAt: String(rules.startAt ?? ''),
    data: storedData,
    options: storedOptions,
    sealedWith: cipher.sealsWith?.fingerprint,
    priority,
    extra,
    digest: digestOf([task, sortedJson(data), options, priority, extra, timing]),
  };
}
