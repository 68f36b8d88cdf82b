import { api } from '../data/api.js';
import { LIVE } from '../data/fleet.js';
import { useLoad } from '../data/use-load.js';
import { count, NONE, roughly } from '../format.js';
import { NoAccess, Unopened, UnopenedNotice } from '../parts/hidden-data.js';
import { Card, Empty, Facts, Problem, View } from '../parts/layout.js';
import { Loaded } from '../parts/loaded.js';
import { Table } from '../parts/table.js';
import { JsonBlock } from '../parts/text-block.js';
import { Badge, Name, QueueName, TaskId, Time } from '../parts/values.js';
import { link } from '../route.js';
import {
  nameOf,
  Recurrence,
  runsOf,
  ScheduleActions,
  ScheduleBadges,
  ZonedTime,
  type Schedule,
} from './schedule-parts.js';

type ScheduleProps = { schedule: Schedule };

export function ScheduleView({ id }: { id: string }) {
  const load = useLoad(id, (signal) => api.findSchedule(id, signal), LIVE);
  return (
    <Loaded load={load} what="the schedule">
      {(schedule) =>
        schedule ? (
          <ScheduleDetail schedule={schedule} />
        ) : (
          <View title="No such schedule">
            <Empty>
              There is no schedule <code>{id}</code>. It may have been removed, or have ended over a day ago.
            </Empty>
          </View>
        )
      }
    </Loaded>
  );
}

function ScheduleDetail({ schedule }: ScheduleProps) {
  const { typedInput, meta, error, unopened = {} } = schedule;
  const data = [
    { title: 'Input', value: typedInput, why: unopened.input },
    { title: 'Meta', value: Object.keys(meta).length > 0 ? meta : undefined, why: unopened.meta },
  ].filter(({ value, why }) => value !== undefined || why);

  return (
    <View
      title={nameOf(schedule)}
      note={<ScheduleBadges schedule={schedule} />}
      actions={<ScheduleActions schedule={schedule} />}
    >
      <NoAccess>The input and meta are left out</NoAccess>
      <UnopenedNotice of={schedule} />
      {error && <Problem>{error}</Problem>}
      <div class="columns">
        <Summary schedule={schedule} />
        <div class="stack">
          {data.map(({ title, value, why }) => (
            <Card key={title} title={title}>
              {why ? <Unopened why={why} /> : <JsonBlock value={value} />}
            </Card>
          ))}
        </div>
      </div>
      <RecentRuns schedule={schedule} />
    </View>
  );
}

function Summary({ schedule }: ScheduleProps) {
  const when = (at: string | undefined) =>
    at && [
      <ZonedTime at={at} of={schedule} />,
      <span class="muted">
        {' '}
        (<Time at={at} />)
      </span>,
    ];
  return (
    <Card title="Summary">
      <Facts
        of={{
          Id: <code>{schedule.id}</code>,
          Task: <Name of={schedule.task} />,
          Queue: <QueueName name={schedule.queue} />,
          Recurs: <Recurrence schedule={schedule} />,
          'Next run': when(schedule.nextRunAt),
          'Last run': when(schedule.lastRunAt),
          Starts: when(schedule.startAt),
          Ends: when(schedule.endAt),
          Ended: when(schedule.endedAt),
          Overlap: schedule.overlap,
          'Catch-up': schedule.catchUp,
          Runs: runsOf(schedule),
          Skipped: count(schedule.skipped),
        }}
      />
    </Card>
  );
}

function RecentRuns({ schedule }: ScheduleProps) {
  const { id, queue, recentRuns = [] } = schedule;
  return (
    <Card title="Recent runs" actions={<a href={link('tasks', { queue, schedule: id })}>All of its tasks</a>}>
      <Table
        label="Recent runs"
        rows={recentRuns}
        keyOf={(run) => run.id}
        empty="It has made no task yet."
        columns={[
          { title: 'Task', cell: (run) => (run.state ? <TaskId id={run.id} /> : NONE) },
          { title: 'Scheduled for', kind: 'text', cell: (run) => <ZonedTime at={run.scheduledFor} of={schedule} /> },
          {
            title: 'State',
            cell: ({ state }) => (state ? <Badge state={state} /> : <span class="muted">no longer kept</span>),
          },
          { title: 'Attempts used', kind: 'number', cell: ({ attempts }) => attempts ?? NONE },
          {
            title: 'Took',
            kind: 'number',
            cell: ({ startedAt, finishedAt }) =>
              startedAt && finishedAt ? roughly(Date.parse(finishedAt) - Date.parse(startedAt)) : NONE,
          },
        ]}
      />
    </Card>
  );
}
