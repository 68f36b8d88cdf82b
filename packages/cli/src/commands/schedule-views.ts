import { inZone, type ScheduleReport } from '@drover/admin/api';
import { formatDetails, formatSection, formatTable, styled } from '../terminal/table.js';
import { formatRelative, formatSpan, paint } from '../terminal/text.js';
import { formatData, formatUnopened, stateCell } from '../terminal/values.js';
import { formatRecurrence } from './task-views.js';

function formatZoned(moment: Date | undefined, { timezone }: ScheduleReport): string | undefined {
  if (!moment) return undefined;
  const { local, offset, zone } = inZone(moment, timezone);
  return zone === 'UTC' ? `${local} UTC` : `${local} ${offset} ${zone}`;
}

function warningOf({ error, undeclared }: ScheduleReport): string | undefined {
  return error ?? (undeclared ? 'no live node declares it' : undefined);
}

export function formatSchedules(schedules: ScheduleReport[], prefix?: string): string {
  if (schedules.length === 0) return prefix ? "No schedule's name starts with that." : 'There are no schedules.';
  return formatTable(schedules, {
    id: ({ id }) => id,
    name: ({ name }) => name,
    task: ({ task }) => task,
    queue: ({ queue }) => queue,
    repeats: formatRecurrence,
    next: (schedule) => (schedule.paused ? styled('yellow', 'paused') : formatZoned(schedule.nextRunAt, schedule)),
    last: (schedule) => formatZoned(schedule.lastRunAt, schedule),
    runs: ({ runs }) => runs,
    skipped: ({ skipped }) => skipped,
    ...(schedules.some(warningOf) && { warning: (schedule: ScheduleReport) => styled('yellow', warningOf(schedule)) }),
  });
}

export function formatSchedule(schedule: ScheduleReport): string {
  const { input, meta, recentRuns = [], unopened = {} } = schedule;
  const when = (moment: Date | undefined) => moment && `${formatZoned(moment, schedule)} (${formatRelative(moment)})`;
  const details = formatDetails({
    Id: schedule.id,
    Name: schedule.name,
    Task: schedule.task,
    Queue: schedule.queue,
    Repeats: formatRecurrence(schedule),
    Paused: schedule.paused,
    Warning: styled('yellow', warningOf(schedule)),
    Overlap: schedule.overlap,
    'Catch-up': schedule.catchUp,
    Starts: when(schedule.startAt),
    Ends: when(schedule.endAt),
    Limit: schedule.limit,
    Waiting: schedule.waiting,
    Runs: schedule.runs,
    Skipped: schedule.skipped,
    'Next run': when(schedule.nextRunAt),
    'Last run': when(schedule.lastRunAt),
    'Last task': schedule.lastTaskId,
    Meta: Object.keys(meta).length > 0 ? formatData(meta) : formatUnopened(unopened.meta),
    Input: formatUnopened(unopened.input) ?? formatData(input),
  });
  return recentRuns.length > 0 ? `${details}\n${formatSection('Recent runs', formatRuns(schedule))}` : details;
}

function formatRuns(schedule: ScheduleReport): string {
  const table = formatTable(schedule.recentRuns ?? [], {
    id: ({ id }) => id,
    'scheduled for': ({ scheduledFor }) => formatZoned(scheduledFor, schedule),
    state: ({ state }) => (state ? stateCell(state) : styled('gray', 'no longer kept')),
    attempts: ({ attempts }) => attempts,
    took: ({ startedAt, finishedAt }) =>
      startedAt && finishedAt && formatSpan(finishedAt.getTime() - startedAt.getTime()),
  });
  return `${table}\n${paint('dim', `For all that are kept: drover task list --schedule ${schedule.id}`)}`;
}
