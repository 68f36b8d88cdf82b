import { otherWarnings, OVERDUE_AFTER, type QueueReport } from '@drover/admin/api';
import type { TaskState } from '@drover/core';
import { useFleet } from '../data/fleet.js';
import { sum } from '../data/sum.js';
import type { Wire } from '../data/request.js';
import { count, NONE, plural, roughly } from '../format.js';
import { Card, Figure, View } from '../parts/layout.js';
import { QueueName } from '../parts/values.js';
import { link } from '../route.js';
import { Activity } from './activity.js';
import { QueueTable } from './queues.js';
import { QueuesBehind } from './reasons.js';

export function Overview() {
  const { queues, nodes } = useFleet();
  const live = nodes.filter(({ state }) => state === 'live');
  const total = (state: TaskState) => sum(queues, ({ counts }) => counts[state]);
  const inState = (state: TaskState) => ({ value: count(total(state)), href: link('tasks', { state }) });
  const ages = queues.flatMap(({ oldestWaitingAge }) => oldestWaitingAge ?? []);

  return (
    <View title="Overview">
      <QueuesBehind />
      <OtherTroubles />
      <div class="figures">
        <Figure label="Waiting" {...inState('waiting')} />
        <Figure label="Oldest waiting" value={ages.length > 0 ? roughly(Math.max(...ages)) : NONE} />
        <Figure label="Running" {...inState('running')} />
        <Figure label="Scheduled" {...inState('scheduled')} />
        <Figure label="Retrying" {...inState('retrying')} />
        <Figure
          label="Failed"
          value={count(total('failed'))}
          href={link('failures')}
          tone={total('failed') > 0 && 'bad'}
        />
        <Figure label="Live nodes" value={count(live.length)} href={link('nodes')} />
      </div>
      <Activity>
        <Card title="Queues">
          <QueueTable />
        </Card>
      </Activity>
    </View>
  );
}

/** What is wrong though no task waits for it. */
function OtherTroubles() {
  const { queues, nodes } = useFleet();
  const dead = nodes.filter(({ state }) => state === 'dead');
  const ofQueues = queues.flatMap((queue) => troublesOf(queue).map((message) => ({ name: queue.name, message })));
  if (dead.length + ofQueues.length === 0) return null;

  return (
    <ul class="notice warning concerns" aria-label="Needs attention">
      {ofQueues.map(({ name, message }) => (
        <li>
          <QueueName name={name} /> {message}
        </li>
      ))}
      {dead.length > 0 && (
        <li>
          <a href={link('nodes')}>{plural(dead.length, 'dead node')}</a>{' '}
          {[...new Set(dead.map(({ name }) => name))].join(', ')}
        </li>
      )}
    </ul>
  );
}

function troublesOf(queue: Wire<QueueReport>): string[] {
  const { scheduleOverdue = 0 } = queue;
  const late = scheduleOverdue > OVERDUE_AFTER ? [`A schedule is ${roughly(scheduleOverdue)} late.`] : [];
  return [...otherWarnings(queue).map(({ message }) => message), ...late];
}
