import { describeDetail, type AuditEntry } from '@drover/admin/api';
import { api } from '../data/api.js';
import { LIVE, useFleet } from '../data/fleet.js';
import { isTaskId } from '../data/marks.js';
import type { Wire } from '../data/request.js';
import { useLoad } from '../data/use-load.js';
import { exactly, NONE } from '../format.js';
import { answersOf, Field } from '../parts/dialog.js';
import { NoAccess } from '../parts/hidden-data.js';
import { View } from '../parts/layout.js';
import { Loaded } from '../parts/loaded.js';
import { Table } from '../parts/table.js';
import { Clipped, QueueName, TaskId } from '../parts/values.js';
import { go, link } from '../route.js';
import { Choice } from './task-search.js';

/** A filter may read the whole log, so it is not repeated as often. */
const FILTERED = { every: 15_000 };

const exactMoment = new Intl.DateTimeFormat(undefined, { dateStyle: 'medium', timeStyle: 'medium', hourCycle: 'h23' });

export function Audit({ query }: { query: Record<string, string> }) {
  const { cursor, ...search } = query;
  const isFiltered = Object.keys(search).length > 0;
  const load = useLoad(link('audit', query), (signal) => api.audit(query, signal), isFiltered ? FILTERED : LIVE);

  return (
    <View title="Audit">
      <AuditSearch key={link('audit', search)} search={search} />
      <NoAccess>Tenants' keys are left out</NoAccess>
      <Loaded load={load} what="the audit log">
        {({ items, cursor: next }) => (
          <div class="card audit">
            <Table
              label="Changes"
              rows={items}
              keyOf={({ at, action, target }) => `${at} ${action} ${target}`}
              empty={isFiltered || cursor ? 'No recorded change matches.' : 'No change has been recorded yet.'}
              columns={[
                {
                  title: 'When',
                  cell: ({ at }) => (
                    <time dateTime={at} title={at}>
                      {exactMoment.format(Date.parse(at))}
                    </time>
                  ),
                },
                { title: 'Who', cell: ({ actor }) => <Clipped text={actor} length={48} /> },
                { title: 'Action', cell: ({ action }) => <span class="mono">{action}</span> },
                { title: 'Target', cell: (entry) => <Target {...entry} /> },
                {
                  title: 'Change',
                  cell: ({ detail }) => <Clipped text={describeDetail(detail, exactly) || NONE} length={600} />,
                },
              ]}
            />
            {(cursor || next) && (
              <nav class="footnote actions" aria-label="Pages">
                {cursor && <a href={link('audit', search)}>First page</a>}
                {next && <a href={link('audit', { ...search, cursor: next })}>Next page</a>}
              </nav>
            )}
          </div>
        )}
      </Loaded>
    </View>
  );
}

function Target({ action, target, queue }: Wire<AuditEntry>) {
  if (target === queue) return <QueueName name={queue} />;
  if (action === 'tasks.bulk') return <>every queue</>;
  if (/^(?:tasks|producer)\./.test(action) && isTaskId(target)) return <TaskId id={target} />;
  return <Clipped text={target} length={48} />;
}

function AuditSearch({ search }: { search: Record<string, string> }) {
  const { queues, data = true } = useFleet();
  return (
    <form
      class="card search"
      role="search"
      aria-label="Changes"
      onSubmit={(event) => {
        event.preventDefault();
        go(link('audit', { since: search.since, until: search.until, ...answersOf(event.currentTarget) }));
      }}
    >
      <Choice label="Queue" name="queue" value={search.queue} options={queues.map(({ name }) => name)} />
      <Field label="Who" name="actor" value={search.actor} />
      {data && <Field label="Target" name="target" value={search.target} />}
      <label class="choice">
        <input type="checkbox" name="traffic" value="false" defaultChecked={search.traffic === 'false'} /> Operators
        only
      </label>
      <div class="actions">
        <a href={link('audit')}>Clear</a>
        <button class="primary">Search</button>
      </div>
    </form>
  );
}
