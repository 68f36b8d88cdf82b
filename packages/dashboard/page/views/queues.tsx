import type { QueueReport } from '@drover/admin';
import type { TaskState } from '@drover/core';
import { api } from '../data/api.js';
import { useFleet } from '../data/fleet.js';
import { withHoldUps, withStops, type Stops } from '../data/hold-ups.js';
import type { Wire } from '../data/request.js';
import { throughputOf } from '../data/throughput.js';
import * as format from '../format.js';
import { Action, PauseOrResume } from '../parts/action.js';
import { ask, Field } from '../parts/dialog.js';
import { View } from '../parts/layout.js';
import { Table, type Column } from '../parts/table.js';
import { Badge, Count, Overridden, QueueName, Time } from '../parts/values.js';
import { link } from '../route.js';
import type { Limited } from './limit-changes.js';
import { editQueueLimits } from './limits.js';

export function Queues() {
  return (
    <View title="Queues" actions={<Action label="New queue" run={createQueue} />}>
      <div class="card">
        <QueueTable />
      </div>
    </View>
  );
}

export function QueueTable() {
  const { queues, readings } = useFleet();
  const throughput = ({ name }: Wire<QueueReport>) => {
    const rate = throughputOf(readings, name);
    return rate === undefined ? format.NONE : format.compact(rate);
  };
  return (
    <Table
      label="Queues"
      rows={queues}
      keyOf={({ name }) => name}
      empty="There are no queues yet. One appears when a task is enqueued or a worker starts."
      columns={[
        { title: 'Queue', cell: (queue) => [<QueueName name={queue.name} />, ' ', <QueueStatus queue={queue} />] },
        countColumn('Waiting', 'waiting'),
        {
          title: 'Oldest',
          kind: 'number',
          cell: ({ oldestWaitingAge: age }) => (age === undefined ? format.NONE : format.roughly(age)),
        },
        countColumn('Running', 'running'),
        countColumn('Scheduled', 'scheduled'),
        countColumn('Retrying', 'retrying'),
        countColumn('Failed', 'failed'),
        { title: 'Done/s', kind: 'number', cell: throughput },
        { title: 'Nodes', kind: 'number', cell: ({ nodes }) => nodes.length },
        { title: 'Limits', cell: (queue) => <LimitsInForce of={queue} /> },
        { title: 'Actions', kind: 'actions', cell: (queue) => <QueueActions queue={queue} /> },
      ]}
    />
  );
}

export function QueueStatus({ queue }: { queue: Wire<QueueReport> }) {
  if (queue.paused || queue.concurrency === 0 || queue.heldUntil) return <Held {...queue} />;
  if (queue.warnings.length === 0) return null;
  if (queue.warnings.every(({ type }) => type === 'no-secret')) return <Badge state="no secret" />;
  return <Badge state={queue.warnings.every(({ type }) => type === 'pool-down') ? 'pool down' : 'unserved'} />;
}

/** Resume lifts a pause but not a concurrency of 0 or a hold, so each has its own badge. */
export function Held({ paused, concurrency, heldUntil }: Stops) {
  return (
    <>
      {paused && <Badge state="paused" />} {concurrency === 0 && <Badge state="concurrency 0" />}{' '}
      {heldUntil && (
        <>
          <Badge state="held" />{' '}
          <span class="muted">
            ends <Time at={heldUntil} />
          </span>
        </>
      )}
    </>
  );
}

export function QueueActions({ queue }: { queue: Wire<QueueReport> }) {
  const { name, paused, counts } = queue;
  const pause = () =>
    api
      .steerQueue(name, 'pause')
      .then(() => `Paused ${name}.${counts.running > 0 ? ' Its running tasks finish.' : ''}`);
  const resume = () => api.steerQueue(name, 'resume').then(() => withHoldUps(`Resumed ${name}.`, { queue: name }));
  return (
    <>
      <EndHold name={name} of={queue} end={() => api.steerQueue(name, 'end-hold')} />
      <Action label="Limits" on={`of ${name}`} run={() => editQueueLimits(queue)} />
      <PauseOrResume name={name} paused={paused} pause={pause} resume={resume} />
    </>
  );
}

/** It comes first in a row of buttons that end at the right, so the others stay where they are as it comes and goes. */
export function EndHold({ name, of, end }: { name: string; of: Stops; end: () => Promise<unknown> }) {
  if (!of.heldUntil) return null;
  const run = () => end().then(() => withStops(`Ended the hold on ${name}.`, { ...of, heldUntil: undefined }));
  return <Action label="End hold" on={`on ${name}`} run={run} />;
}

export function LimitsInForce({ of }: { of: Limited }) {
  const limits = [
    ...(of.concurrency === undefined ? [] : [`${format.count(of.concurrency)} at once`]),
    ...(of.rateLimit ? [format.rateLimit(of.rateLimit)] : []),
  ];
  return (
    <>
      {limits.join(', ') || <span class="muted">{format.NONE}</span>} <Overridden when={of.overridden.length > 0} />
    </>
  );
}

function countColumn(title: string, state: TaskState): Column<Wire<QueueReport>> {
  return {
    title,
    kind: 'number',
    cell: ({ name: queue, counts }) =>
      state === 'failed' ? (
        <Count of={counts.failed} href={link('failures', { queue })} tone="bad" />
      ) : (
        <Count of={counts[state]} href={link('tasks', { queue, state })} />
      ),
  };
}

function createQueue(): void {
  ask({
    title: 'New queue',
    body: <Field label="Name" name="name" />,
    verb: 'Create',
    run: ({ name = '' }) => api.createQueue(name).then(() => `Created ${name}.`),
  });
}
