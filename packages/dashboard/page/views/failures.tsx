import { headline, type FailureGroup } from '@drover/admin/api';
import { gatherFailures } from '@drover/admin/failures';
import { useState } from 'preact/hooks';
import { api } from '../data/api.js';
import { useFleet } from '../data/fleet.js';
import { useLoad } from '../data/use-load.js';
import { count } from '../format.js';
import { answersOf } from '../parts/dialog.js';
import { NoAccess } from '../parts/hidden-data.js';
import { View } from '../parts/layout.js';
import { Loaded } from '../parts/loaded.js';
import { Table } from '../parts/table.js';
import { Name, NeedsAttention, QueueName, TaskId, Time } from '../parts/values.js';
import { go, link } from '../route.js';
import { BulkActions } from './bulk-actions.js';
import { Choice } from './task-search.js';

/** Grouping reads thousands of tasks. */
const SELDOM = 10_000;
const AT_FIRST = 2000;
const STEP = 10_000;

const filterOf = ({ id, queue, needsAttention }: Pick<FailureGroup, 'id' | 'queue' | 'needsAttention'>) => ({
  queue,
  state: 'failed' as const,
  failure: id,
  needsAttention,
});

export function Failures({ queue }: { queue: string | undefined }) {
  const [reach, setReach] = useState({ queue, most: AT_FIRST });
  const most = reach.queue === queue ? reach.most : AT_FIRST;
  const load = useLoad(
    queue ?? '',
    async (signal) => ({
      ...(await gatherFailures((position) => api.failures({ queue, ...position }, signal), { most, step: STEP })),
      most,
    }),
    { every: most === AT_FIRST ? SELDOM : 0, stage: String(most) },
  );
  const picker = (
    <form key={queue} class="inline" onChange={(event) => go(link('failures', answersOf(event.currentTarget)))}>
      <Choice label="Queue" name="queue" value={queue} options={useFleet().queues.map(({ name }) => name)} />
    </form>
  );
  return (
    <View title="Failures" actions={picker}>
      <NoAccess>Errors are grouped by name and code alone</NoAccess>
      <Loaded load={load} what="the failures">
        {({ groups, sampled, total, cursor, most: loaded }) => (
          <div class="card">
            <Table
              label="Failures"
              rows={groups}
              keyOf={({ id, queue }) => `${queue} ${id}`}
              empty="No failed task is stored."
              columns={[
                { title: 'Tasks', kind: 'number', cell: (group) => <strong class="bad">{count(group.count)}</strong> },
                {
                  title: 'Error',
                  kind: 'text',
                  cell: (group) => [
                    <NeedsAttention when={group.needsAttention} />,
                    ' ',
                    <a
                      class="quiet pattern"
                      href={link('tasks', filterOf(group))}
                      title={`The latest: ${headline(group.error)}`}
                    >
                      {group.pattern}
                    </a>,
                    <small>
                      <Name of={group.task} /> in <QueueName name={group.queue} />
                    </small>,
                  ],
                },
                { title: 'First', cell: ({ firstAt }) => <Time at={firstAt} /> },
                { title: 'Last', cell: ({ lastAt }) => <Time at={lastAt} /> },
                { title: 'Latest task', cell: ({ taskIds: [id] }) => id && <TaskId id={id} /> },
                {
                  title: 'Actions',
                  kind: 'actions',
                  cell: (group) => (
                    <BulkActions filter={filterOf(group)} pattern={group.pattern} hasRuns={group.workflow === true} />
                  ),
                },
              ]}
            />
            {groups.some(({ encrypted }) => encrypted) && (
              <p class="footnote">
                This server lacks a secret, so encrypted errors are grouped by name and code alone.
              </p>
            )}
            {cursor && (
              <p class="footnote">
                These are the latest {count(sampled)} of {count(total)} failed tasks. An action counts a group's older
                tasks too, before it asks.{' '}
                <button aria-disabled={loaded !== most} onClick={() => setReach({ queue, most: loaded * 4 })}>
                  {loaded === most ? 'Go further back' : 'Reading…'}
                </button>
              </p>
            )}
          </div>
        )}
      </Loaded>
    </View>
  );
}
