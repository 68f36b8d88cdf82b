import { OVERDUE_AFTER, type ScheduleReport } from '@drover/admin/api';
import { api } from '../data/api.js';
import { LIVE, useFleet } from '../data/fleet.js';
import { withHoldUps } from '../data/hold-ups.js';
import type { Wire } from '../data/request.js';
import { useLoad } from '../data/use-load.js';
import { count, exactly, plural, shortId } from '../format.js';
import { Action, PauseOrResume } from '../parts/action.js';
import { ask } from '../parts/dialog.js';
import { View } from '../parts/layout.js';
import { Loaded } from '../parts/loaded.js';
import { Table } from '../parts/table.js';
import type { Outcome } from '../parts/toasts.js';
import { Badge, QueueName, Time } from '../parts/values.js';
import { link, taskLink } from '../route.js';

type Schedule = Wire<ScheduleReport>;

const nameOf = ({ name, id }: Schedule) => name ?? shortId(id);

export function Schedules({ cursor }: { cursor: string | undefined }) {
  const { now } = useFleet();
  const load = useLoad(cursor ?? '', (signal) => api.schedules(cursor, signal), LIVE);
  const isOverdue = ({ nextRunAt }: Schedule) => nextRunAt && now - Date.parse(nextRunAt) > OVERDUE_AFTER;

  return (
    <View title="Schedules">
      <Loaded load={load} what="the schedules">
        {({ items, cursor: next }) => (
          <div class="card">
            <Table
              label="Schedules"
              rows={items}
              keyOf={({ id }) => id}
              empty={next || cursor ? 'There are none on this page.' : 'There are no schedules.'}
              columns={[
                {
                  title: 'Schedule',
                  kind: 'text',
                  cell: (schedule) => [
                    <strong title={schedule.id}>{nameOf(schedule)}</strong>,
                    ' ',
                    schedule.paused ? <Badge state="paused" /> : isOverdue(schedule) && <Badge state="overdue" />,
                    ' ',
                    schedule.endedAt && <Badge state="ended" />,
                    ' ',
                    schedule.undeclared && <Badge state="undeclared" />,
                    schedule.error && <small class="bad">{schedule.error}</small>,
                    <small>
                      {schedule.task} in <QueueName name={schedule.queue} />
                    </small>,
                  ],
                },
                {
                  title: 'Recurs',
                  cell: ({ every, cron, timezone, overlap }) => [
                    every === undefined ? [<code>{cron}</code>, ` ${timezone ?? ''}`] : `every ${exactly(every)}`,
                    <small>overlap: {overlap}</small>,
                  ],
                },
                { title: 'Next run', cell: ({ nextRunAt, paused }) => <Time at={paused ? undefined : nextRunAt} /> },
                {
                  title: 'Last run',
                  cell: ({ lastRunAt, lastTaskId }) =>
                    lastTaskId ? (
                      <a href={taskLink(lastTaskId)}>
                        <Time at={lastRunAt} />
                      </a>
                    ) : (
                      <Time at={lastRunAt} />
                    ),
                },
                {
                  title: 'Runs',
                  kind: 'number',
                  cell: ({ runs, limit }) => count(runs) + (limit === undefined ? '' : ` of ${count(limit)}`),
                },
                { title: 'Skipped', kind: 'number', cell: ({ skipped }) => count(skipped) },
                { title: 'Actions', kind: 'actions', cell: (schedule) => <ScheduleActions schedule={schedule} /> },
              ]}
            />
            {(cursor || next) && (
              <nav class="footnote actions" aria-label="Pages">
                {cursor && <a href={link('schedules')}>First page</a>}
                {next && <a href={link('schedules', { cursor: next })}>Next page</a>}
              </nav>
            )}
          </div>
        )}
      </Loaded>
    </View>
  );
}

function ScheduleActions({ schedule }: { schedule: Schedule }) {
  const { id, paused, error, endedAt } = schedule;
  const name = nameOf(schedule);
  const runNow = () => api.steerSchedule(id, 'run-now').then(() => withHoldUps(`Enqueued a run of ${name}.`, schedule));
  const pause = () =>
    api.steerSchedule(id, 'pause').then(() => `Paused ${name}. Tasks that it has already made still run.`);

  async function resume(): Promise<Outcome> {
    await api.steerSchedule(id, 'resume');
    if (error || endedAt) return { warning: `Resumed ${name}. But it makes no task. ${error ?? 'It has ended.'}` };
    return withHoldUps(`Resumed ${name}. Runs that it missed are not made up.`, schedule);
  }

  return (
    <>
      <Action label="Run now" on={name} run={runNow} />
      <PauseOrResume name={name} paused={paused} pause={pause} resume={resume} />
      <Action label="Remove" on={name} run={() => remove(schedule)} />
    </>
  );
}

async function remove(schedule: Schedule): Promise<void> {
  const name = nameOf(schedule);
  const { task, queue, paused, waiting = 0 } = await api.schedule(schedule.id);
  ask({
    title: `Remove ${name}?`,
    body: [
      <p>
        It makes no more tasks of {task} in {queue}. One that is declared in code comes back when a worker starts
        {paused && ', without its pause'}.
      </p>,
      <p class={waiting > 0 ? 'notice warning' : undefined}>
        Its tasks that have not started are cancelled: {plural(waiting, 'task')} at present.
      </p>,
    ],
    verb: 'Remove',
    danger: true,
    async run() {
      const cancelled = await api.removeSchedule(schedule.id);
      return `Removed ${name}.${cancelled > 0 ? ` Cancelled ${plural(cancelled, 'task')} that had not started.` : ''}`;
    },
  });
}
