import { describeReturn, STATES, UNFINISHED_STATES, type QueueReport } from '@drover/admin/api';
import { api } from '../data/api.js';
import type { Wire } from '../data/request.js';
import { sum } from '../data/sum.js';
import { count, plural } from '../format.js';
import { ask } from '../parts/dialog.js';
import { go, link } from '../route.js';
import { FOR_RUNS } from './action-words.js';

const returnOf = ({ nodes }: Wire<QueueReport>) => describeReturn(nodes.map(({ name }) => name));

export async function deleteQueue(name: string): Promise<void> {
  const [queue, needingAttention] = await Promise.all([
    api.queue(name),
    api.countTasks({ queue: name, needsAttention: true }),
  ]);
  const { counts, schedules, bullmq } = queue;
  const unfinished = sum(UNFINISHED_STATES, (state) => counts[state]);
  const finished = sum(STATES, (state) => counts[state]) - unfinished;
  const comesBack = returnOf(queue);

  ask({
    title: `Delete ${name}?`,
    body: (
      <>
        <p>
          This deletes the queue, an operator's limits for it, and all its finished tasks: {count(finished)} at present.
          It cannot be undone.
        </p>
        {bullmq && (
          <p class="notice warning">
            It adopts BullMQ's queue {bullmq.prefix}:{bullmq.name}, whose jobs are among its tasks and go too.
          </p>
        )}
        {comesBack && <p class="notice warning">{comesBack}</p>}
        <label class="choice">
          <input type="checkbox" name="force" /> Cancel its unfinished tasks and schedules too
        </label>
        <p class="muted">
          It has {plural(unfinished, 'unfinished task')} and {plural(schedules, 'schedule')} at present. With this
          ticked, all that it has by then goes: running tasks are aborted, and workflow runs undo nothing.
        </p>
        {needingAttention > 0 && (
          <p class="notice bad">
            It has {plural(needingAttention, 'run')} in need of attention, so it is deleted only with the box ticked.{' '}
            {FOR_RUNS.forgets}
          </p>
        )}
      </>
    ),
    verb: 'Delete',
    danger: true,
    async run({ force }) {
      // Nodes may have come or gone while the dialog was open.
      const returns = returnOf(await api.queue(name));
      await api.deleteQueue(name, force !== undefined);
      go(link('queues'));
      return returns ? { warning: `Deleted ${name}. ${returns}` } : `Deleted ${name}.`;
    },
  });
}
