import { isError } from '../data/built-ins.js';
import { applyBackoff } from '../definitions/backoff.js';
import { queueName } from '../definitions/queue.js';
import { checkRelease } from '../definitions/release.js';
import { applySchema, type Schema } from '../definitions/schema.js';
import { isTask, type AnyTask, type TaskSettings } from '../definitions/task.js';
import { DroverError } from '../errors/drover-error.js';
import { messageOf } from '../errors/error-record.js';
import { checkKey, invalid } from '../errors/validate.js';
import type { RunContext } from './context.js';
import { PermanentError } from './control-errors.js';
import type { WorkflowOutline } from './journal.js';

/** What a worker must know of a task, as plain data. */
export interface HandlerSettings extends TaskSettings {
  /** Of a workflow: the versions that can be run. `version` is the newest. */
  readonly versions?: readonly WorkflowVersion[];
}

export interface WorkflowVersion {
  readonly version: number;
  readonly outline?: WorkflowOutline;
  /** A run cannot go on under a definition with another than it began with. */
  readonly fingerprint?: string;
}

export type Settled = { ok: true; value: unknown } | { ok: false; error: unknown };

/** A task's code, in this process or behind a pool. */
export interface Handler {
  readonly settings: HandlerSettings;
  /** Shared by the handlers of one pool. Without it, only the worker's slots limit what starts. */
  readonly capacity?: Capacity;
  /** Returns the result or a promise of it. */
  run(ctx: RunContext): unknown;
  /** For a task with `settings.batch`: one outcome for each context, in order. */
  runBatch(items: RunContext[]): Promise<Settled[]>;
  /** For a task with `settings.keyLimits`: the key of a stored input. */
  keyOf(input: unknown): Promise<string>;
  /** Milliseconds until the attempt after `attempt`. */
  backoff(attempt: number, error: Error): number | Promise<number>;
}

export interface Capacity {
  /** How many more runs could start at once now. It drops as soon as `run` or `runBatch` is called. */
  available(): number;
  /** Calls `listener` when that may have grown. Returns the function that stops listening. */
  onAvailable(listener: () => void): () => void;
}

/** One handler for each task name within a queue. The versions of a workflow share theirs. */
export function localHandlers(tasks: readonly AnyTask[]): Handler[] {
  const byName = new Map<string, [AnyTask, ...AnyTask[]]>();
  for (const task of new Set(tasks)) {
    if (!isTask(task)) throw invalid('Each of tasks', 'a task definition', task);
    if (!task.run) {
      throw new DroverError(
        'INVALID_ARGUMENT',
        `Task "${task.name}" has no handler. Pass the result of its implement().`,
      );
    }
    if (task.version) checkRelease(task, `Workflow "${task.name}"`);
    const identity = identityOf(task);
    const namesakes = byName.get(identity) ?? [];
    if (namesakes.some(({ version }) => !version || !task.version || version === task.version)) {
      const message = `Two tasks in queue "${queueName(task.queue)}" are named "${task.name}". Rename one.`;
      throw new DroverError('INVALID_ARGUMENT', message);
    }
    byName.set(identity, [task, ...namesakes]);
  }
  return [...byName.values()].map(
    (versions) => new LocalHandler(versions.sort((a, b) => (b.version ?? 0) - (a.version ?? 0))),
  );
}

/** What tells a task from all others: names are unique only within a queue. */
export function identityOf({ name, queue }: Pick<HandlerSettings, 'name' | 'queue'>): string {
  return `${queueName(queue)}:${name}`;
}

class LocalHandler implements Handler {
  readonly settings: HandlerSettings;
  private readonly newest: AnyTask;

  constructor(private readonly versions: [AnyTask, ...AnyTask[]]) {
    this.newest = versions[0];
    const { name, queue, attempts, timeout, onFailure, keyLimits, sharedLimit, batch, version } = this.newest;
    const described = versions.map((task: AnyTask & Omit<WorkflowVersion, 'version'>) => ({
      version: task.version ?? 0,
      outline: task.outline,
      fingerprint: task.fingerprint,
    }));
    this.settings = {
      name,
      queue,
      attempts,
      timeout,
      onFailure,
      keyLimits,
      sharedLimit,
      batch,
      version,
      versions: version ? described : undefined,
    };
  }

  run(ctx: RunContext): unknown {
    const task = this.versions.length === 1 ? this.newest : this.pinnedVersion(ctx);
    // A workflow takes its input from `ctx` if it needs to, and applies its schema itself, once for the whole run.
    if (task.version !== undefined) return task.run?.(undefined as never, ctx as never);
    return task.input || task.output ? runWithSchemas(task, ctx) : task.run?.(ctx.input as never, ctx as never);
  }

  async runBatch(items: RunContext[]): Promise<Settled[]> {
    const task = this.newest;
    const parsed = await Promise.all(items.map((ctx) => settle(() => parseInput(task, ctx))));
    const valid = items.filter((_, index) => parsed[index]?.ok);
    const batch = await settle(async () => (valid.length > 0 ? callBatch(task, valid) : []));
    let next = 0;
    return Promise.all(
      parsed.map(async (input) => {
        if (!input.ok) return input;
        if (!batch.ok) return batch;
        const value = (batch.value as unknown[])[next++];
        return isError(value) ? { ok: false, error: value } : settle(() => parseResult(task, value));
      }),
    );
  }

  async keyOf(input: unknown): Promise<string> {
    const task = this.newest;
    return keyOfParsed(task, await applySchema(task.input, input, `input of task "${task.name}"`));
  }

  backoff(attempt: number, error: Error): number {
    return applyBackoff(this.newest.backoff, attempt, error, `task "${this.newest.name}"`);
  }

  private pinnedVersion({ port }: RunContext): AnyTask {
    return this.versions.find(({ version }) => version === port.journal.version) ?? this.newest;
  }
}

/** The key of an input that has been through the task's schema. */
export function keyOfParsed(task: AnyTask, input: unknown): string {
  let key;
  try {
    key = task.keyOf?.(input as never);
  } catch (cause) {
    throw new DroverError('INVALID_INPUT', `key.of of task "${task.name}" threw: ${messageOf(cause)}`, { cause });
  }
  return checkKey(key, `The result of key.of of task "${task.name}"`);
}

async function runWithSchemas(task: AnyTask, ctx: RunContext): Promise<unknown> {
  await parseInput(task, ctx);
  return parseResult(task, await task.run?.(ctx.input as never, ctx as never));
}

async function callBatch(task: AnyTask, items: RunContext[]): Promise<unknown[]> {
  const results = await (task.run as (items: RunContext[]) => unknown)([...items]);
  if (results === undefined) return [];
  if (Array.isArray(results) && results.length === items.length) return results;
  const returned = Array.isArray(results) ? `${results.length} results` : 'something other than an array';
  throw new PermanentError(`Batch task "${task.name}" was given ${items.length} items but returned ${returned}.`);
}

async function parseInput(task: AnyTask, ctx: RunContext): Promise<void> {
  ctx.input = await parse(task.input, ctx.input, `input of task "${task.name}"`);
}

function parseResult(task: AnyTask, result: unknown): Promise<unknown> {
  return parse(task.output, result, `result of task "${task.name}"`);
}

async function parse(schema: Schema | undefined, value: unknown, what: string): Promise<unknown> {
  try {
    return await applySchema(schema, value, what);
  } catch (error) {
    throw asPermanent(error);
  }
}

/** For a failure that another attempt would only repeat. It keeps the error's code. */
export function asPermanent(error: unknown): PermanentError {
  return Object.assign(new PermanentError(messageOf(error)), error instanceof DroverError && { code: error.code });
}

export function valueOf([first]: Settled[]): unknown {
  if (first?.ok) return first.value;
  throw first?.error;
}

export async function settle(work: () => Promise<unknown>): Promise<Settled> {
  try {
    return { ok: true, value: await work() };
  } catch (error) {
    return { ok: false, error };
  }
}
