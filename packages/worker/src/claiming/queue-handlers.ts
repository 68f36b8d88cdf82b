import { isDeepStrictEqual } from 'node:util';
import { DroverError, identityOf, queueName } from '@drover/core';
import type {
  Capacity,
  Handler,
  HandlerSettings,
  QueueDefinition,
  QueueRef,
  SharedLimitDefinition,
} from '@drover/core';
import { declareQueue, declareSharedLimit, sharedLimitJson } from '@drover/engine';
import type { Claim, Engine, StoredQueue, TaskKind } from '@drover/engine';
import type { WorkerSettings } from '../options.js';

/** What this worker can run from one queue. */
export class QueueHandlers {
  readonly byName = new Map<string, Handler>();
  /** Absent if its tasks only name the queue. */
  definition: QueueDefinition | undefined;
  /** The tasks that have a key, as the claim script wants them. */
  keyed: Record<string, true> | undefined;
  /** For each task that has a shared limit, the limit's name. */
  limited: Map<string, string> | undefined;
  /** Those limits, by name. */
  readonly sharedLimits = new Map<string, SharedLimitDefinition>();
  /** The pools that run any of its tasks. */
  readonly capacities: Capacity[] = [];
  readonly batchHandlers: Handler[] = [];
  /** Whether any of its tasks runs in this process. */
  hasLocal = false;
  /** As Redis last said. Another worker's definition may have stored it. */
  storedOnOrphan: 'retry' | 'fail' | undefined;

  constructor(
    readonly queue: string,
    readonly weight: number,
  ) {}

  get ref(): QueueRef {
    return this.definition ?? this.queue;
  }

  /** A task is not repeated if either this code or the stored queue forbids it. */
  get onOrphan(): 'retry' | 'fail' {
    return this.storedOnOrphan === 'fail' ? 'fail' : (this.definition?.onOrphan ?? 'retry');
  }

  get tasks(): HandlerSettings[] {
    return [...this.byName.values()].map(({ settings }) => settings);
  }

  /** All that `canRun` accepts. */
  get kinds(): TaskKind[] {
    return this.tasks.flatMap(({ name, versions = [] }) => [
      { name },
      ...versions.map(({ version }) => ({ name, version })),
    ]);
  }

  canRun(claim: Claim): boolean {
    const handler = this.byName.get(claim.name);
    return handler !== undefined && hasVersion(handler, claim);
  }

  /** Writes what the code says of the queue and its tasks. */
  async declare(engine: Engine): Promise<StoredQueue> {
    const { tasks } = this;
    const stored = await engine.queues.register(this.ref);
    await Promise.all(tasks.flatMap(({ onFailure }) => (onFailure ? [engine.queues.resolve(onFailure.queue)] : [])));
    await Promise.all([...this.sharedLimits.values()].map((limit) => declareSharedLimit(engine, limit)));
    const { code, operator } = await declareQueue(engine, stored, this.definition, tasks);
    this.storedOnOrphan = operator.onOrphan ?? code.onOrphan;
    return stored;
  }

  add(handler: Handler): void {
    const { name, queue, keyLimits, sharedLimit, batch } = handler.settings;
    if (typeof queue !== 'string') {
      // Through JSON, since a pool's copy has crossed a process boundary.
      const [known, given] = [this.definition ?? queue, queue].map((definition): unknown =>
        JSON.parse(JSON.stringify(definition)),
      );
      if (!isDeepStrictEqual(known, given)) {
        throw refuse(`Queue "${this.queue}" has two different definitions. Define it once and share it.`);
      }
      this.definition = queue;
    }
    if (keyLimits) {
      const sibling = this.tasks.find((task) => task.keyLimits?.group === keyLimits.group);
      if (sibling && JSON.stringify(sibling.keyLimits) !== JSON.stringify(keyLimits)) {
        throw refuse(
          `Tasks "${sibling.name}" and "${name}" share the key group "${keyLimits.group}" but give it different limits.`,
        );
      }
      this.keyed = { ...this.keyed, [name]: true };
    }
    if (sharedLimit) {
      (this.limited ??= new Map()).set(name, sharedLimit.name);
      this.sharedLimits.set(sharedLimit.name, sharedLimit);
    }
    if (batch) this.batchHandlers.push(handler);
    if (!handler.capacity) this.hasLocal = true;
    else if (!this.capacities.includes(handler.capacity)) this.capacities.push(handler.capacity);
    this.byName.set(name, handler);
  }
}

/** A workflow run that has begun needs the version that it began with. */
export function hasVersion({ settings }: Handler, { extras: { version } }: Claim): boolean {
  return version === undefined || (settings.versions?.some((held) => held.version === version) ?? false);
}

/** The handlers of each queue that the worker is to serve. A task that a pool exports runs there, even if it is local too. */
export function groupByQueue(
  local: readonly Handler[],
  pooled: readonly Handler[],
  { weights, ignored }: Pick<WorkerSettings, 'weights' | 'ignored'>,
): QueueHandlers[] {
  const chosen = new Map<string, Handler>();
  for (const handler of [...local, ...pooled]) {
    const identity = identityOf(handler.settings);
    if (chosen.get(identity)?.capacity) {
      throw refuse(`Two pools export task "${handler.settings.name}". Export it from one module only.`);
    }
    chosen.set(identity, handler);
  }

  checkSharedLimits(chosen.values());

  const queues = new Map<string, QueueHandlers>();
  for (const handler of chosen.values()) {
    const queue = queueName(handler.settings.queue);
    if (weights ? !weights.has(queue) : ignored.has(queue)) continue;
    const handlers = queues.get(queue) ?? new QueueHandlers(queue, weights?.get(queue) ?? 1);
    queues.set(queue, handlers);
    handlers.add(handler);
  }
  return [...queues.values()];
}

function checkSharedLimits(handlers: Iterable<Handler>): void {
  const known = new Map<string, string>();
  for (const { settings } of handlers) {
    if (!settings.sharedLimit) continue;
    const [{ name }, json] = [settings.sharedLimit, sharedLimitJson(settings.sharedLimit)];
    if ((known.get(name) ?? json) !== json) {
      throw refuse(`Shared limit "${name}" has two different definitions. Define it once and share it.`);
    }
    known.set(name, json);
  }
}

function refuse(message: string): DroverError {
  return new DroverError('INVALID_ARGUMENT', message);
}
