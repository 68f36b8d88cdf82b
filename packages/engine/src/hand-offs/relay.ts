import { createHash } from 'node:crypto';
import { damaged, decode, encode, fingerprintMissedBy, hasCode, isUnanswered, toErrorRecord } from '@drover/core';
import type { ChildCall, ChildEnd, ErrorRecord, InboxContent, QueueRef, TaskFailure, TraceCarrier } from '@drover/core';
import type { RedisClient } from '@drover/redis';
import { openError } from '../encryption/errors.js';
import { unlessDamaged } from '../encryption/text.js';
import type { Engine } from '../engine.js';
import { TaskWriter } from '../enqueue/task-writer.js';
import { FanOutRounds } from '../fan-out/rounds.js';
import { FanOutTender, type Settled } from '../fan-out/tender.js';
import { publicId, type Shard, type TaskAddress } from '../layout/shards.js';
import { pairs, script } from '../scripts/script.js';
import { loadStockBridge } from '../stock/on-demand.js';
import { findTask } from '../tasks/find-task.js';
import { cancelTask, deliverMessage } from '../tasks/task-control.js';
import { attempt } from '../tasks/task-reader.js';
import { childSeed, derivedPlace, type ParentRun } from './child-id.js';
import { ParentMeta } from './parent-meta.js';
import { sealCopy } from './seal-copy.js';

type Caller = { parent: ParentRun };
type Call = Caller & Pick<ChildCall, 'call' | 'queue' | 'key'>;

export type HandOff =
  /** `inherits` says that the parent has a `meta`. */
  | ({ type: 'call'; trace?: TraceCarrier; inherits?: boolean } & Caller & ChildCall)
  | ({ type: 'cancel-call' } & Call)
  | { type: 'cancel-moved'; jobId: string; shard: number }
  | { type: 'child-end'; to: string; message: Extract<InboxContent, { type: 'child' }> }
  | {
      type: 'failure';
      handler: { name: string; queue: QueueRef };
      jobId: string;
      task: string;
      input: string;
      attempts: number;
      error: ErrorRecord;
      at: number;
    }
  /** A fan-out's `onSettled` task, which its tender could not make for lack of a secret. */
  | ({ type: 'settled' } & Settled)
  | { type: 'stock-finish'; jobId: string; state: 'completed' | 'failed' | 'cancelled' | 'expired'; discard?: boolean };

const relay = script<{ entries: string[]; fanOuts: string[] }>('hand-offs/relay');
const ENTRIES_PER_CALL = 200;
/** How long an entry is left to the node that took it. */
const LOAN = 5000;

/** An entry that has been seen to. One that `needs` a secret is left to a process that has it. */
interface Handled {
  number: string;
  json: string;
  readySince: number;
  needs?: string;
}

/** Only a relay that has the secret is lent an entry with its score. So no other can keep taking it, or spin on it. */
const scoreOf = (fingerprint: string) => String(-1 - Number.parseInt(fingerprint, 16));

const sha1 = (text: string) => createHash('sha1').update(text).digest('hex');

/** Carries out what a shard's scripts left for other hash slots. Every entry is harmless to carry out twice. */
export class HandOffRelay {
  readonly tender: FanOutTender;
  readonly fanOuts: FanOutRounds;
  private readonly relaying = new Map<Shard, { again: boolean; done: Promise<void> }>();
  private readonly writer: TaskWriter;
  private readonly parentMeta: ParentMeta;

  constructor(
    private readonly engine: Engine,
    replicas = 0,
  ) {
    // What it adds is in Redis already, and the run that waits for it frees nothing until it has been added.
    this.writer = new TaskWriter(engine, { replicas, evenIfFull: true, onlyCopies: true });
    this.parentMeta = new ParentMeta(engine);
    this.tender = new FanOutTender(engine, this.writer, (shard) => void this.relay(shard));
    this.fanOuts = new FanOutRounds(engine, this.tender, (shard, error) => this.report(shard, error));
  }

  /** Carries out as many of the shard's hand-offs as it can. It never rejects: what fails is lent out again later. */
  relay(shard: Shard): Promise<void> {
    const current = this.relaying.get(shard);
    if (current) {
      current.again = true;
      return current.done;
    }
    const state = { again: true, done: Promise.resolve() };
    this.relaying.set(shard, state);
    return (state.done = this.relayAll(shard, state));
  }

  async idle(): Promise<void> {
    await this.fanOuts.stop();
    await Promise.all([...this.relaying.values()].map(({ done }) => done));
    await this.writer.drain();
  }

  private async relayAll(shard: Shard, state: { again: boolean }): Promise<void> {
    const { cipher, connection } = this.engine;
    const secrets = cipher.fingerprints.map(scoreOf);
    const visits = new Set<Promise<unknown>>();
    let lentOn = connection.readySince;
    try {
      for (let done: Handled[] = []; state.again || done.length > 0;) {
        state.again = false;
        const lend = (client: RedisClient) => {
          // Redis may have come back without what they did, so after a reconnect they are left to be lent again.
          const sure = done.filter(({ readySince }) => readySince === connection.readySince);
          const delivered = sure.filter(({ needs }) => !needs);
          // It may also have come back without them, and have given their numbers to others.
          const digests = lentOn === connection.readySince ? undefined : delivered.map(({ json }) => sha1(json));
          const numbers = delivered.map(({ number }) => number);
          const left = sure.flatMap(({ number, needs }) => (needs ? [scoreOf(needs), number] : []));
          return relay.run(client, shard, {
            done: numbers,
            digests,
            left,
            secrets,
            count: ENTRIES_PER_CALL,
            lease: LOAN,
          });
        };
        const { entries, fanOuts } = await connection.send(lend);
        lentOn = connection.readySince;
        for (const id of fanOuts) {
          const visit: Promise<unknown> = this.fanOuts.visit(shard, id).then(() => visits.delete(visit));
          visits.add(visit);
        }
        if (fanOuts.length === ENTRIES_PER_CALL) state.again = await Promise.all(visits).then(() => true);
        const results = await Promise.allSettled(
          pairs<string>(entries).map(async ([number, json]) => {
            const needs = await this.tryToCarryOut(shard, JSON.parse(json) as HandOff);
            return { number, json, readySince: connection.readySince, needs };
          }),
        );
        done = results.flatMap((result) => (result.status === 'fulfilled' ? result.value : []));
        this.report(shard, results.find((result) => result.status === 'rejected')?.reason);
      }
    } catch (error) {
      this.report(shard, error);
    } finally {
      this.relaying.delete(shard);
    }
    await Promise.all(visits);
  }

  private report(shard: Shard, err: unknown): void {
    if (!err || isUnanswered(err)) return;
    this.engine.logger.warn({ err, queue: shard.queue }, 'could not pass on a task or its end; trying again');
  }

  /** Resolves with the fingerprint of a secret, if it cannot be done without that. */
  private async tryToCarryOut(shard: Shard, entry: HandOff): Promise<string | undefined> {
    try {
      await this.carryOut(shard, entry);
      return undefined;
    } catch (error) {
      const fingerprint = fingerprintMissedBy(error);
      if (!fingerprint) throw error;
      const message = 'left an onFailure or onSettled task to a process that has its secret';
      this.engine.logger.warn({ queue: shard.queue, fingerprint }, message);
      return fingerprint;
    }
  }

  private async carryOut(shard: Shard, entry: HandOff): Promise<unknown> {
    switch (entry.type) {
      case 'call':
        return this.startChild(entry).catch((error) => this.failCall(entry, error));
      case 'cancel-call':
        return this.cancelChild(entry).catch((error) => this.failCall(entry, error));
      case 'cancel-moved':
        return cancelTask(this.engine, await this.movedTo(shard, entry));
      case 'child-end':
        return this.deliverEnd(entry.to, entry.message);
      case 'failure':
        return this.reportFailure(shard, entry);
      case 'settled':
        return this.tender.enqueueOnSettled(entry);
      case 'stock-finish': {
        const { finishWithStock } = await loadStockBridge();
        return finishWithStock(this.engine, { shard, jobId: entry.jobId }, entry);
      }
    }
  }

  private async startChild(entry: HandOff & { type: 'call' }): Promise<void> {
    const { task: name, input: data, key, priority, call, parent, trace } = entry;
    const meta = entry.meta ?? (entry.inherits ? await this.parentMeta.of(parent.id) : undefined);
    const { jobId: id } = await this.childAddress(entry);
    const task = { id, name, data, key, priority, meta, trace, parent: { id: parent.id, call } };
    await this.writer.add(entry.queue, await sealCopy(this.engine, task));
  }

  private async cancelChild(entry: Call): Promise<void> {
    const planned = await this.childAddress(entry);
    const address = (await findTask(this.engine, planned.jobId)) ?? planned;
    const { outcome, posted } = await cancelTask(this.engine, address, { id: entry.parent.id, call: entry.call });
    if (posted) void this.relay(address.shard);
    if (outcome !== 'not-found') return;
    const error = { name: 'DroverError', code: 'TASK_CANCELLED', message: 'The task was cancelled.' };
    await this.endCall(entry, address.jobId, { state: 'cancelled', error });
  }

  /** A child that can never be added has ended too, and its parent must hear of it. */
  private async failCall(entry: Call, error: unknown): Promise<void> {
    if (!hasCode(error, 'INCOMPATIBLE', 'INVALID_ARGUMENT', 'TOO_LARGE')) throw error;
    await this.endCall(entry, '', { state: 'failed', error: toErrorRecord(error) });
  }

  private endCall({ parent, call }: Call, id: string, end: ChildEnd): Promise<void> {
    return this.deliver(parent.id, { type: 'child', call, id, ...end });
  }

  /** A result that Redis took from the child can be too large for it inside a message. */
  private async deliverEnd(to: string, end: Extract<InboxContent, { type: 'child' }>): Promise<void> {
    try {
      await this.deliver(to, end);
    } catch (error) {
      if (!hasCode(error, 'TOO_LARGE')) throw error;
      const { type, call, id } = end;
      await this.deliver(to, { type, call, id, state: 'failed', error: toErrorRecord(error) });
    }
  }

  private async deliver(to: string, message: InboxContent): Promise<void> {
    const address = await findTask(this.engine, to);
    if (address) await deliverMessage(this.engine, address, message);
  }

  private async reportFailure(
    shard: Shard,
    { handler, jobId, task, input, attempts, error, at }: HandOff & { type: 'failure' },
  ): Promise<void> {
    const { cipher } = this.engine;
    const failure: TaskFailure = {
      id: publicId({ shard, jobId }),
      task,
      queue: shard.queue,
      input: decodeOrText(unlessDamaged(() => cipher.open(input)) ?? ''),
      attempts,
      error: unlessDamaged(() => openError(cipher, error)) ?? { name: error.name, message: damaged().message },
    };
    const { jobId: id } = await this.derivedAddress(handler.queue, `failure ${failure.id} ${at}`);
    const add = async (report: TaskFailure) =>
      this.writer.add(
        handler.queue,
        await sealCopy(this.engine, { id, name: handler.name, data: encodeFailure(report) }),
      );
    await add(failure).catch((refusal: unknown) => {
      if (!hasCode(refusal, 'TOO_LARGE')) throw refusal;
      return add({ ...failure, input: undefined });
    });
  }

  private async movedTo(from: Shard, { jobId, shard }: { jobId: string; shard: number }): Promise<TaskAddress> {
    const { shards } = await this.engine.queues.resolve(from.queue);
    return { shard: shards[shard] ?? from, jobId };
  }

  private childAddress({ parent, call, queue, key }: Call): Promise<TaskAddress> {
    return this.derivedAddress(queue, childSeed(parent, call), key);
  }

  private async derivedAddress(ref: QueueRef, seed: string, key?: string): Promise<TaskAddress> {
    const { name, shards } = await this.engine.queues.resolve(ref);
    const { index, id } = derivedPlace(name, shards.length, seed, key);
    return { shard: shards[index] ?? shards[0], jobId: id };
  }
}

/** The task may have failed because its input is damaged. */
function decodeOrText(text: string): unknown {
  try {
    return decode(text);
  } catch {
    return text;
  }
}

/** An input at the limit of depth is past it inside the report, which matters more than the input. */
function encodeFailure(failure: TaskFailure): string {
  return attempt(() => encode(failure, 'failure', Infinity)) ?? encode({ ...failure, input: undefined });
}
