import type { TaskState } from '@drover/core';
import type { Engine } from '../engine.js';
import { listNodes } from '../fleet/nodes.js';
import type { HandOffRelay } from '../hand-offs/relay.js';
import type { Shard, TaskAddress } from '../layout/shards.js';
import { script } from '../scripts/script.js';
import type { InputEdit } from './stored-input.js';
import type { TaskWalk } from './task-walk.js';

/** `evict` is a delete that spares nothing. */
export type Change = 'retry' | 'retryStep' | 'cancel' | 'runNow' | 'delete' | 'evict';

/** See lua/change.lua. */
export type ChangeOutcome =
  | 'done'
  | 'not-found'
  | 'duplicate'
  | 'begun'
  | 'not-workflow'
  | 'fan-out'
  | 'goes-on'
  | 'edited'
  | { refusal: string }
  | TaskState;

const change = script<[outcomes: ChangeOutcome[], posted: boolean]>('admin/change');

/** How many tasks one call may change, and how many entries of a list it may make Redis pass. */
const MAX_CHANGES = 100;
const MAX_LIST_WORK = 100_000;

export class TaskChanges {
  constructor(
    private readonly engine: Engine,
    private readonly handOffs: HandOffRelay,
  ) {}

  /** Changes the task if it is in one of the states `from`. */
  async applyToOne(
    action: Change,
    from: TaskState[],
    { shard, jobId }: TaskAddress,
    edit?: InputEdit,
  ): Promise<ChangeOutcome> {
    let [outcome] = await this.apply(action, from, shard, [jobId], { edit });
    // It may be a run whose secret is lost, which could never end.
    if (outcome === 'begun') {
      [outcome] = await this.apply(action, from, shard, [jobId], { liveSecrets: await this.liveSecrets() });
    }
    return outcome ?? 'not-found';
  }

  /** Changes those tasks of the walk's last step that are still in one of the states `from`. Counts the outcomes. */
  async applyToStep(action: Change, from: TaskState[], walk: TaskWalk, tasks: TaskAddress[]) {
    const size = Math.min(MAX_CHANGES, Math.ceil(MAX_LIST_WORK / (walk.depth + 1)));
    const changed: string[] = [];
    let duplicates = 0;
    await Promise.all(
      [...new Set(tasks.map(({ shard }) => shard))].map(async (shard) => {
        const left = tasks.filter((task) => task.shard === shard).map(({ jobId }) => jobId);
        while (left.length > 0) {
          const ids = left.splice(0, size);
          const outcomes = await this.apply(action, from, shard, ids);
          changed.push(...ids.filter((_, index) => outcomes[index] === 'done'));
          duplicates += outcomes.filter((outcome) => outcome === 'duplicate').length;
        }
      }),
    );
    walk.noteRemoved(changed);
    return { changed: changed.length, duplicates };
  }

  private async liveSecrets(): Promise<string> {
    const live = (await listNodes(this.engine)).filter(({ alive }) => alive);
    return [...new Set(live.flatMap(({ encryption }) => encryption?.fingerprints ?? []))].join(' ');
  }

  private async apply(
    action: Change,
    from: TaskState[],
    shard: Shard,
    ids: string[],
    more: { liveSecrets?: string; edit?: InputEdit } = {},
  ) {
    const args = { action, from, ids, ...more, ...this.engine.newRequest() };
    const [outcomes, posted] = await this.engine.run(change, shard, args);
    if (posted) await this.handOffs.relay(shard);
    return outcomes;
  }
}
