import { endedIn, FINAL_STATES, headline, UNFINISHED_STATES, type Page } from '@drover/admin/api';
import type { ChildOutcome, FanOutCounts, FinalState, TaskInfo } from '@drover/core';
import type { ComponentChildren } from 'preact';
import { useState } from 'preact/hooks';
import { api } from '../data/api.js';
import { fillPage, PAGE_SIZE } from '../data/fill-page.js';
import { LIVE } from '../data/fleet.js';
import type { Wire } from '../data/request.js';
import { refresh, useLoad, type Load } from '../data/use-load.js';
import { count } from '../format.js';
import { Action } from '../parts/action.js';
import { FanOutBar } from '../parts/fan-out-bar.js';
import { Unopened } from '../parts/hidden-data.js';
import { Card } from '../parts/layout.js';
import { Loaded } from '../parts/loaded.js';
import { Table } from '../parts/table.js';
import { Badge, TaskId } from '../parts/values.js';
import { retryFailedChildren } from './bulk-actions.js';
import { retryChild } from './task-actions.js';
import { TaskTable } from './tasks.js';

const GROUPS = ['not ended', 'ended', ...FINAL_STATES] as const;
type Group = (typeof GROUPS)[number];
const PREVIEW_LENGTH = 200;
/** In milliseconds. The children that have not ended take a search of the queue, so they load less often than the rest. */
const SEARCH_EVERY = 5000;

/** `task` is as it was last loaded, and `counts` may be newer. */
export function FanOut({ task, counts }: { task: Wire<TaskInfo>; counts: FanOutCounts }) {
  const ended = endedIn(counts);
  const [chosen, choose] = useState<Group>();
  const group = chosen ?? (ended > 0 || counts.total === 0 ? 'ended' : 'not ended');
  const sizes = { ...counts, ended, 'not ended': counts.total - ended };
  return (
    <>
      <Card title="Progress" note={task.fanOut?.writing && 'more children are being written'}>
        <div class="wide">
          <FanOutBar counts={counts} />
        </div>
      </Card>
      <Card
        title="Children"
        actions={[
          <Action
            label="Retry failed"
            unavailable={counts.failed === 0 && 'No child has failed.'}
            run={() => retryFailedChildren(task.id)}
          />,
          <button onClick={refresh}>Refresh</button>,
        ]}
      >
        <div class="actions groups" role="group" aria-label="Which children">
          {GROUPS.map((one) => (
            <button key={one} aria-pressed={one === group} onClick={() => choose(one)}>
              {one} <span class="muted">{count(sizes[one])}</span>
            </button>
          ))}
        </div>
        {group === 'not ended' ? (
          <Unended id={task.id} counts={counts} />
        ) : (
          <Ended key={group} id={task.id} counts={counts} state={group === 'ended' ? undefined : group} />
        )}
      </Card>
    </>
  );
}

/** While children end, a load at each change of the counts could be dropped for the next before it had finished. */
function reloading(counts: FanOutCounts, every: number) {
  return endedIn(counts) < counts.total ? { every } : { stage: JSON.stringify(counts) };
}

type ListProps = { id: string; counts: FanOutCounts };

function Ended({ id, counts, state }: ListProps & { state: FinalState | undefined }) {
  const [cursors, setCursors] = useState<string[]>([]);
  const load = useLoad(
    `${id} ${cursors.at(-1)}`,
    (signal) => fillPage((paging) => api.children(id, { state, ...paging }, signal), cursors.at(-1)),
    reloading(counts, LIVE.every),
  );
  return (
    <Paged load={load} cursors={cursors} onTurn={setCursors}>
      {(children, empty) => (
        <Table
          label="Children"
          rows={children}
          keyOf={(child) => child.id}
          empty={empty}
          columns={[
            { title: 'Index', kind: 'number', cell: ({ index }) => index },
            { title: 'Id', cell: (child) => <TaskId id={child.id} /> },
            { title: 'State', cell: (child) => <Badge state={child.state} /> },
            { title: 'Outcome', kind: 'text', cell: (child) => <Outcome {...child} /> },
            {
              title: 'Actions',
              kind: 'actions',
              cell: (child) =>
                child.state !== 'completed' && (
                  <Action label="Retry" on={`child ${child.index}`} run={() => retryChild(child.id)} />
                ),
            },
          ]}
        />
      )}
    </Paged>
  );
}

function Unended({ id, counts }: ListProps) {
  const [cursors, setCursors] = useState<string[]>([]);
  const filter = { parent: id, state: UNFINISHED_STATES };
  const load = useLoad(
    `${id} ${cursors.at(-1)}`,
    (signal) => fillPage((paging) => api.tasks(filter, paging, signal), cursors.at(-1)),
    reloading(counts, SEARCH_EVERY),
  );
  return (
    <Paged load={load} cursors={cursors} onTurn={setCursors}>
      {(tasks, empty) => <TaskTable tasks={tasks} empty={empty} />}
    </Paged>
  );
}

interface PagedProps<Item> {
  load: Load<Page<Item>>;
  /** Of each page after the first, up to this one. */
  cursors: string[];
  onTurn: (cursors: string[]) => void;
  children: (items: Item[], empty: string) => ComponentChildren;
}

function Paged<Item>({ load, cursors, onTurn, children }: PagedProps<Item>) {
  return (
    <Loaded load={load} what="the children">
      {({ items, cursor: next }) => (
        <>
          {children(items, next ? 'None so far, and there are more to search.' : 'There are none.')}
          {(next || cursors.length > 0) && (
            <nav class="footnote actions" aria-label="Pages">
              <button disabled={cursors.length === 0} onClick={() => onTurn(cursors.slice(0, -1))}>
                Previous page
              </button>
              <button disabled={!next} onClick={() => onTurn([...cursors, next as string])}>
                {next && items.length < PAGE_SIZE ? 'Search further' : 'Next page'}
              </button>
            </nav>
          )}
        </>
      )}
    </Loaded>
  );
}

function Outcome({ result, error, omitted, unopened }: Wire<ChildOutcome>) {
  if (omitted) return <span class="muted">The fan-out had no room to keep it.</span>;
  if (unopened?.result) return <Unopened why={unopened.result} />;
  if (!error) return <code>{JSON.stringify(result)?.slice(0, PREVIEW_LENGTH)}</code>;
  return (
    <small class="bad" title={error.message}>
      {headline(error)}
    </small>
  );
}
