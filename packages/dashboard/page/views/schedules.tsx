import { api } from '../data/api.js';
import { LIVE } from '../data/fleet.js';
import { useLoad } from '../data/use-load.js';
import { count } from '../format.js';
import { answersOf, Field } from '../parts/dialog.js';
import { View } from '../parts/layout.js';
import { Loaded } from '../parts/loaded.js';
import { Table, type Column } from '../parts/table.js';
import { Name, QueueName, Time } from '../parts/values.js';
import { go, link, scheduleLink, taskLink } from '../route.js';
import {
  nameOf,
  Recurrence,
  runsOf,
  ScheduleActions,
  ScheduleBadges,
  ZonedTime,
  type Schedule,
} from './schedule-parts.js';

const COLUMNS: Column<Schedule>[] = [
  {
    title: 'Schedule',
    kind: 'text',
    cell: (schedule) => [
      <a href={scheduleLink(schedule.id)}>
        <strong>
          <Name of={nameOf(schedule)} />
        </strong>
      </a>,
      <ScheduleBadges schedule={schedule} />,
      schedule.error && <small class="bad">{schedule.error}</small>,
      <small>
        <Name of={schedule.task} /> in <QueueName name={schedule.queue} />
      </small>,
    ],
  },
  {
    title: 'Recurs',
    cell: (schedule) => [<Recurrence schedule={schedule} />, <small>overlap: {schedule.overlap}</small>],
  },
  { title: 'Next run', cell: (schedule) => <RunTime at={schedule.nextRunAt} of={schedule} /> },
  {
    title: 'Last run',
    cell: (schedule) => <RunTime at={schedule.lastRunAt} of={schedule} task={schedule.lastTaskId} />,
  },
  { title: 'Runs', kind: 'number', cell: runsOf },
  { title: 'Skipped', kind: 'number', cell: ({ skipped }) => count(skipped) },
  { title: 'Actions', kind: 'actions', cell: (schedule) => <ScheduleActions schedule={schedule} /> },
];

export function Schedules({ prefix, cursor }: { prefix: string | undefined; cursor: string | undefined }) {
  const load = useLoad(link('', { prefix, cursor }), (signal) => api.schedules({ prefix, cursor }, signal), LIVE);
  const none = prefix ? "No schedule's name starts with that." : 'There are no schedules.';

  return (
    <View title="Schedules" actions={<PrefixSearch key={prefix} prefix={prefix} />}>
      <Loaded load={load} what="the schedules">
        {({ items, cursor: next }) => (
          <div class="card">
            <Table
              label="Schedules"
              rows={items}
              keyOf={({ id }) => id}
              empty={next || cursor ? 'There are none on this page.' : none}
              columns={COLUMNS}
            />
            {(cursor || next) && (
              <nav class="footnote actions" aria-label="Pages">
                {cursor && <a href={link('schedules', { prefix })}>First page</a>}
                {next && <a href={link('schedules', { prefix, cursor: next })}>Next page</a>}
              </nav>
            )}
          </div>
        )}
      </Loaded>
    </View>
  );
}

function PrefixSearch({ prefix }: { prefix: string | undefined }) {
  return (
    <form
      class="inline actions"
      role="search"
      aria-label="Schedules"
      onSubmit={(event) => {
        event.preventDefault();
        go(link('schedules', answersOf(event.currentTarget)));
      }}
    >
      <Field label="Name starts with" name="prefix" value={prefix} />
      <button>Find</button>
    </form>
  );
}

function RunTime({ at, of, task }: { at: string | undefined; of: Schedule; task?: string }) {
  return (
    <>
      {task ? (
        <a href={taskLink(task)}>
          <Time at={at} />
        </a>
      ) : (
        <Time at={at} />
      )}
      {at && (
        <small>
          <ZonedTime at={at} of={of} isNamed />
        </small>
      )}
    </>
  );
}
