import { describeUnsearched, headline, type TaskSummary } from '@drover/admin/api';
import { useState } from 'preact/hooks';
import { api } from '../data/api.js';
import { fillPage, PAGE_SIZE } from '../data/fill-page.js';
import { useFleet } from '../data/fleet.js';
import type { Wire } from '../data/request.js';
import { refresh, useLoad } from '../data/use-load.js';
import { plural } from '../format.js';
import { FanOutBar } from '../parts/fan-out-bar.js';
import { NoAccess, Unopened } from '../parts/hidden-data.js';
import { Card, View } from '../parts/layout.js';
import { Loaded } from '../parts/loaded.js';
import { Table } from '../parts/table.js';
import { Badge, Name, NeedsAttention, QueueName, TaskId, Time } from '../parts/values.js';
import { link } from '../route.js';
import { BulkActions } from './bulk-actions.js';
import { TaskSearch, testsData, toFilter } from './task-search.js';

const SEARCH_FIRST = 'The filter has changed. Press Search.';

/** The list holds still, so that a row does not move from under the pointer. */
export function Tasks({ query: { cursor, ...search } }: { query: Record<string, string> }) {
  const [isEdited, setEdited] = useState(false);
  // A colleague's link may have such a search.
  const isRefused = useFleet().data === false && testsData(search);
  return (
    <View title="Tasks">
      <TaskSearch key={link('tasks', search)} search={search} onEdited={setEdited} />
      <NoAccess>
        {isRefused ? 'This search cannot be made' : "Inputs, errors' messages and searches by them are left out"}
      </NoAccess>
      {!isRefused && <Results search={search} cursor={cursor} isEdited={isEdited} />}
    </View>
  );
}

function Results({ search, cursor, isEdited }: { search: Record<string, string>; cursor?: string; isEdited: boolean }) {
  const load = useLoad(link('tasks', { ...search, cursor }), async (signal) => {
    const filter = toFilter(search);
    return { filter, ...(await fillPage((paging) => api.tasks(filter, paging, signal), cursor)) };
  });

  return (
    <Loaded load={load} what="the tasks">
      {({ filter, items, cursor: next, unsearched }) => (
        <Card
          title="Results"
          note={`${plural(items.length, 'task')}${next || cursor ? ' on this page' : ''}`}
          actions={[
            isEdited && <span class="muted">{SEARCH_FIRST}</span>,
            items.length > 0 && (
              <BulkActions
                filter={filter}
                hasRuns={items.some(({ version }) => version !== undefined)}
                unavailable={isEdited && SEARCH_FIRST}
              />
            ),
            <button onClick={refresh}>Refresh</button>,
          ]}
        >
          {unsearched ? <p class="notice warning">{describeUnsearched(unsearched)}</p> : null}
          <TaskTable
            tasks={items}
            empty={
              next
                ? 'No match so far, and there are more tasks to search.'
                : `No ${cursor ? 'further ' : ''}task ${unsearched ? 'that could be searched ' : ''}matches.`
            }
          />
          {(cursor || next) && (
            <nav class="footnote actions" aria-label="Pages">
              {cursor && <a href={link('tasks', search)}>First page</a>}
              {next && (
                <a href={link('tasks', { ...search, cursor: next })}>
                  {items.length < PAGE_SIZE ? 'Search further' : 'Next page'}
                </a>
              )}
            </nav>
          )}
        </Card>
      )}
    </Loaded>
  );
}

export function TaskTable({ tasks, empty }: { tasks: Wire<TaskSummary>[]; empty: string }) {
  return (
    <Table
      label="Tasks"
      rows={tasks}
      keyOf={({ id }) => id}
      empty={empty}
      columns={[
        { title: 'Id', cell: ({ id }) => <TaskId id={id} /> },
        { title: 'Task', cell: ({ task, fanOut }) => [<Name of={task} />, fanOut && [' ', <Badge state="fan-out" />]] },
        { title: 'Queue', cell: ({ queue }) => <QueueName name={queue} /> },
        {
          title: 'State',
          cell: ({ state, needsAttention }) => [<Badge state={state} />, ' ', <NeedsAttention when={needsAttention} />],
        },
        {
          title: 'Input',
          kind: 'text',
          cell: ({ inputPreview, error, progress, unopened }) => [
            progress ? (
              <FanOutBar counts={progress} />
            ) : unopened?.input ? (
              <Unopened why={unopened.input} />
            ) : (
              <code title={inputPreview}>{inputPreview}</code>
            ),
            error && (
              <small class="bad" title={error.message}>
                {headline(error)}
              </small>
            ),
          ],
        },
        { title: 'Attempts', kind: 'number', cell: ({ attempts }) => attempts },
        { title: 'When', kind: 'number', cell: (task) => <LatestEvent task={task} /> },
      ]}
    />
  );
}

function LatestEvent({ task }: { task: Wire<TaskSummary> }) {
  const events = [
    ['finished', task.finishedAt],
    ['due', task.nextRunAt],
    ['started', task.state === 'running' ? task.startedAt : undefined],
    ['enqueued', task.enqueuedAt],
  ];
  const [event, at] = events.find(([, time]) => time) ?? [];
  return (
    <>
      <span class="muted">{event}</span> <Time at={at} />
    </>
  );
}
