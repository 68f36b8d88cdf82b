import type { Stats, TaskStats } from '@drover/admin/api';
import { useState } from 'preact/hooks';
import type { Wire } from '../data/request.js';
import { count, NONE, roughly } from '../format.js';
import { Card } from '../parts/layout.js';
import { Table, type Column } from '../parts/table.js';
import { Clipped, Count, QueueName } from '../parts/values.js';
import { link } from '../route.js';

const FIRST_FEW = 10;
/** It stands for many names, so no search finds it. */
const OTHER = '(other)';

const percent = new Intl.NumberFormat('en', { style: 'percent', maximumSignificantDigits: 2 });
const ended = ({ completed, failed }: TaskStats) => completed + failed;

const ORDERS: Record<string, (a: TaskStats, b: TaskStats) => number> = {
  'Most failures first': (a, b) => b.failed - a.failed || b.retried - a.retried || b.run.p95 - a.run.p95,
  'Slowest first': (a, b) => b.run.p95 - a.run.p95,
  'Longest wait first': (a, b) => b.wait.p95 - a.wait.p95,
  'Busiest first': (a, b) => ended(b) - ended(a),
};

/** Which tasks are slow and which fail, over the range of the charts. */
export function TaskNames({ stats, isOfOneQueue }: { stats: Wire<Stats>; isOfOneQueue: boolean }) {
  const [order, setOrder] = useState('Most failures first');
  const [showsAll, setShowsAll] = useState(false);
  if (stats.tasks.length === 0) return null;

  const rows = stats.tasks.toSorted(ORDERS[order]);
  const tasksOf = ({ queue, task }: TaskStats, state?: string) =>
    link('tasks', { queue, task: task === OTHER ? undefined : task, state, since: stats.points[0]?.at });
  const time = (title: string, of: (row: TaskStats) => number): Column<TaskStats> => ({
    title,
    kind: 'number',
    cell: (row) => (row.run.p99 > 0 ? roughly(of(row)) : NONE),
  });
  const queue: Column<TaskStats> = { title: 'Queue', cell: (row) => <QueueName name={row.queue} /> };

  return (
    <Card
      title="By task name"
      note="over the range of the charts"
      actions={[
        rows.length > FIRST_FEW && (
          <button onClick={() => setShowsAll(!showsAll)}>{showsAll ? 'Show fewer' : `Show all ${rows.length}`}</button>
        ),
        <select aria-label="Order" value={order} onChange={(event) => setOrder(event.currentTarget.value)}>
          {Object.keys(ORDERS).map((name) => (
            <option value={name}>{name}</option>
          ))}
        </select>,
      ]}
    >
      <Table
        key={order}
        label="By task name"
        rows={showsAll ? rows : rows.slice(0, FIRST_FEW)}
        keyOf={(row) => `${row.queue}:${row.task}`}
        empty=""
        columns={[
          {
            title: 'Task',
            kind: 'text',
            cell: (row) => (
              <a href={tasksOf(row)}>
                <Clipped text={row.task} />
              </a>
            ),
          },
          ...(isOfOneQueue ? [] : [queue]),
          {
            title: 'Completed',
            kind: 'number',
            cell: (row) => <Count of={row.completed} href={tasksOf(row, 'completed')} />,
          },
          {
            title: 'Failed',
            kind: 'number',
            cell: (row) => <Count of={row.failed} href={tasksOf(row, 'failed')} tone="bad" />,
          },
          {
            title: 'Fail rate',
            kind: 'number',
            cell: (row) => (ended(row) > 0 ? percent.format(row.failed / ended(row)) : NONE),
          },
          { title: 'Retried', kind: 'number', cell: (row) => count(row.retried) },
          time('Wait p95', ({ wait }) => wait.p95),
          time('Run p50', ({ run }) => run.p50),
          time('Run p95', ({ run }) => run.p95),
          time('Run p99', ({ run }) => run.p99),
        ]}
      />
    </Card>
  );
}
