import { STATES, type KeyReport, type QueueReport } from '@drover/admin/api';
import { api } from '../data/api.js';
import { LIVE, useFleet } from '../data/fleet.js';
import { withHoldUps } from '../data/hold-ups.js';
import type { Wire } from '../data/request.js';
import { useLoad } from '../data/use-load.js';
import * as format from '../format.js';
import { Action, PauseOrResume } from '../parts/action.js';
import { Card, Empty, Facts, Figure, View } from '../parts/layout.js';
import { Loaded } from '../parts/loaded.js';
import { NoAccess } from '../parts/hidden-data.js';
import { Table } from '../parts/table.js';
import { Count, Name, NodeLink, Overridden } from '../parts/values.js';
import { link } from '../route.js';
import { Activity } from './activity.js';
import { drain } from './bulk-actions.js';
import { deleteQueue } from './delete-queue.js';
import { editKeyLimits } from './limits.js';
import { EndHold, Held, LimitsInForce, QueueActions, QueueStatus } from './queues.js';
import { QueueReasons } from './reasons.js';

export function Queue({ name }: { name: string }) {
  const { queues, data = true } = useFleet();
  const queue = queues.find((candidate) => candidate.name === name);
  if (!queue) {
    return (
      <View title={name}>
        <Empty>There is no such queue.</Empty>
      </View>
    );
  }
  const actions = (
    <>
      <QueueActions queue={queue} />
      <Action label="Drain" run={() => drain(name)} />
      <Action label="Delete" run={() => deleteQueue(name)} />
    </>
  );
  return (
    <View title={name} note={<QueueStatus queue={queue} />} actions={actions}>
      <QueueReasons queue={queue} />
      <div class="figures">
        {STATES.map((state) => (
          <Figure
            label={state}
            value={format.count(queue.counts[state])}
            href={link('tasks', { queue: name, state })}
          />
        ))}
      </div>
      <Activity queue={name} />
      <div class="columns">
        <Settings queue={queue} />
        <ServingNodes queue={queue} />
      </div>
      {data && <Keys queue={name} />}
      <NoAccess>The queue's keys are left out</NoAccess>
    </View>
  );
}

function Settings({ queue }: { queue: Wire<QueueReport> }) {
  const marked = (text: string, limit: QueueReport['overridden'][number]) => [
    `${text} `,
    <Overridden when={queue.overridden.includes(limit)} />,
  ];
  return (
    <Card title="Settings">
      <Facts
        of={{
          Concurrency: marked(String(queue.concurrency ?? 'unlimited'), 'concurrency'),
          'Rate limit': marked(format.rateLimit(queue.rateLimit), 'rateLimit'),
          'Keeps completed': marked(format.retention(queue.keep.completed), 'keep'),
          'Keeps failed': marked(format.retention(queue.keep.failed), 'keep'),
          'If a worker dies': queue.onOrphan === 'retry' ? 'its tasks run again' : 'its tasks fail',
          'BullMQ events': !queue.bullmqEvents && 'off',
          Adopts: queue.bullmq && `BullMQ's ${queue.bullmq.prefix}:${queue.bullmq.name}`,
          Shards: queue.shards > 1 && queue.shards,
          'In all': `${format.count(queue.totals.completed)} completed, ${format.count(queue.totals.failed)} failed`,
          Handlers: queue.tasks.join(', ') || 'none',
        }}
      />
    </Card>
  );
}

function ServingNodes({ queue }: { queue: Wire<QueueReport> }) {
  const mean = (total: number, runs: number) => (runs > 0 ? format.roughly(total / runs) : format.NONE);
  return (
    <Card title="Nodes" note="since each started">
      <Table
        label="Nodes"
        rows={queue.nodes}
        keyOf={({ id }) => id}
        empty="No live node serves this queue."
        columns={[
          { title: 'Node', cell: ({ id, name }) => <NodeLink id={id} name={name} /> },
          {
            title: 'Running',
            kind: 'number',
            cell: ({ id, running }) => (
              <Count of={running} href={link('tasks', { queue: queue.name, node: id, state: 'running' })} />
            ),
          },
          { title: 'Runs', kind: 'number', cell: ({ runs }) => format.count(runs) },
          { title: 'Mean wait', kind: 'number', cell: ({ waitTime, runs }) => mean(waitTime, runs) },
          { title: 'Mean run', kind: 'number', cell: ({ runTime, runs }) => mean(runTime, runs) },
        ]}
      />
    </Card>
  );
}

function Keys({ queue }: { queue: string }) {
  const load = useLoad(queue, (signal) => api.keys(queue, signal), LIVE);
  return (
    <Card title="Largest keys">
      <Loaded load={load} what="the keys">
        {(keys) => (
          <Table
            label="Keys"
            rows={keys}
            keyOf={({ group, key }) => JSON.stringify([group, key])}
            empty="No key holds tasks back, and none has been paused or changed."
            columns={[
              {
                title: 'Key',
                kind: 'text',
                cell: ({ key, ...limits }) => [
                  <a href={link('tasks', { queue, key })}>
                    <Name of={key} />
                  </a>,
                  ' ',
                  <Held {...limits} />,
                ],
              },
              { title: 'Group', cell: ({ group }) => <Name of={group} /> },
              { title: 'Held back', kind: 'number', cell: ({ waiting }) => format.count(waiting) },
              { title: 'Let through', kind: 'number', cell: ({ active }) => format.count(active) },
              { title: 'Limits', cell: (key) => <LimitsInForce of={key} /> },
              {
                title: 'Actions',
                kind: 'actions',
                cell: (key) => <KeyActions report={key} />,
              },
            ]}
          />
        )}
      </Loaded>
    </Card>
  );
}

function KeyActions({ report }: { report: Wire<KeyReport> }) {
  const { key, paused } = report;
  const pause = () => api.steerKey(report, 'pause').then(() => `Paused ${key}.`);
  const resume = () => api.steerKey(report, 'resume').then(() => withHoldUps(`Resumed ${key}.`, report));
  return (
    <>
      <EndHold name={key} of={report} end={() => api.steerKey(report, 'end-hold')} />
      <Action label="Limits" on={`of ${key}`} run={() => editKeyLimits(report)} />
      <PauseOrResume name={key} paused={paused} pause={pause} resume={resume} />
    </>
  );
}
