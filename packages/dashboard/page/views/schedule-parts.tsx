import { inZone, OVERDUE_AFTER, type ScheduleReport } from '@drover/admin/api';
import { api } from '../data/api.js';
import { useFleet } from '../data/fleet.js';
import { withHoldUps } from '../data/hold-ups.js';
import type { Wire } from '../data/request.js';
import { count, exactly, plural, shortId } from '../format.js';
import { Action, PauseOrResume } from '../parts/action.js';
import { ask } from '../parts/dialog.js';
import type { Outcome } from '../parts/toasts.js';
import { Badge, Clipped } from '../parts/values.js';

export type Schedule = Wire<ScheduleReport> & { typedInput?: unknown };
type ScheduleProps = { schedule: Schedule };

export const nameOf = ({ name, id }: Schedule) => name ?? shortId(id);
export const runsOf = ({ runs, limit }: Schedule) => count(runs) + (limit === undefined ? '' : ` of ${count(limit)}`);

export function ScheduleBadges({ schedule: { paused, nextRunAt, endedAt, undeclared } }: ScheduleProps) {
  const { now } = useFleet();
  const isOverdue = nextRunAt && now - Date.parse(nextRunAt) > OVERDUE_AFTER;
  const states = [paused ? 'paused' : isOverdue && 'overdue', endedAt && 'ended', undeclared && 'undeclared'];
  return <>{states.map((state) => state && [' ', <Badge state={state} />])}</>;
}

export function Recurrence({ schedule: { every, cron = '', timezone = '' } }: ScheduleProps) {
  if (every !== undefined) return <>every {exactly(every)}</>;
  return (
    <>
      <code>
        <Clipped text={cron} length={44} />
      </code>{' '}
      {timezone}
    </>
  );
}

/** As the clocks of the schedule's zone show it, whatever the browser's. The zone is left out if it `isNamed` nearby. */
export function ZonedTime({ at, of, isNamed }: { at: string; of: Schedule; isNamed?: boolean }) {
  const { local, zone, offset } = inZone(at, of.timezone);
  return (
    <>
      <time dateTime={at} title={`${local} ${offset}\n${at}`}>
        {local}
      </time>{' '}
      {!(isNamed && zone === of.timezone) && zone}
    </>
  );
}

export function ScheduleActions({ schedule }: ScheduleProps) {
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
