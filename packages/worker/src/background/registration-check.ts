import { performance } from 'node:perf_hooks';
import { DroverError } from '@drover/core';
import { readQueueMarks, TICK, type Engine } from '@drover/engine';
import type { QueueHandlers } from '../claiming/queue-handlers.js';
import type { ServedQueues } from '../claiming/served-queues.js';
import type { ShardStates } from '../claiming/shard-states.js';
import { inLanes } from '../in-lanes.js';

/** So every fourth heartbeat has one. */
const DUE_AFTER = 3.5 * TICK;

/** Writes the served queues' entries back if the registry has lost them. Rejects if one has been given another place. */
export class RegistrationCheck {
  /** Each queue's mark when it was last found in order. */
  private readonly confirmed = new WeakMap<QueueHandlers, string | undefined>();
  private checkedAt = -Infinity;

  constructor(
    private readonly engine: Engine,
    private readonly served: ServedQueues,
    private readonly shardStates: ShardStates,
  ) {}

  async checkIfDue(): Promise<void> {
    const hasReconnected = this.engine.connection.readySince > this.checkedAt;
    if (hasReconnected || performance.now() - this.checkedAt > DUE_AFTER) await this.check();
  }

  async check(): Promise<void> {
    const { queues } = this.served;
    const startedAt = performance.now();
    const marks = await readQueueMarks(
      this.engine,
      queues.map(({ queue }) => queue),
    );
    await inLanes(queues, (handlers, index) => this.confirm(handlers, marks[index]));
    this.checkedAt = startedAt;
  }

  private async confirm(handlers: QueueHandlers, mark: string | undefined): Promise<void> {
    if (mark !== undefined && mark === this.confirmed.get(handlers)) return;
    const { shards } = await this.engine.queues.register(handlers.ref);
    if (!shards.every((shard) => this.shardStates.of(shard))) {
      throw new DroverError(
        'INCOMPATIBLE',
        `Queue "${handlers.queue}" has been given other shards or adopted since this worker started. Restart it.`,
      );
    }
    this.confirmed.set(handlers, mark);
  }
}
