import {
  endedIn,
  formatLog,
  headline,
  type FailureReport,
  type RunTimeline,
  type TaskSummary,
} from '@drover/admin/api';
import {
  clip,
  formatDuration,
  summarizeError,
  type ErrorRecord,
  type FanOutCounts,
  type HistoryEntry,
  type SeriesInfo,
  type TaskInfo,
  type TraceEntry,
  type WaitInfo,
} from '@drover/core';
import { drawBar } from '../terminal/progress-bar.js';
import { formatCounts, formatData, formatUnopened, stateCell } from '../terminal/values.js';
import { formatDetails, formatSection, formatTable, styled } from '../terminal/table.js';
import { formatNumber, formatSpan, paint, printable, printableLines } from '../terminal/text.js';

const PREVIEW = 60;
const OLD_INPUT = 500;

const withCauses = (error: ErrorRecord) => headline({ ...error, message: summarizeError(error) });
const ATTENTION = 'needs attention';

export function formatTasks(tasks: TaskSummary[]): string {
  if (tasks.length === 0) return 'No task matches.';
  return formatTable(tasks, {
    id: ({ id }) => id,
    task: ({ task }) => task,
    queue: ({ queue }) => queue,
    state: ({ state, needsAttention }) => (needsAttention ? styled('red', `${state}, ${ATTENTION}`) : stateCell(state)),
    attempts: ({ attempts }) => attempts,
    when: (task) => task.finishedAt ?? task.nextRunAt ?? task.startedAt ?? task.enqueuedAt,
    input: ({ inputPreview, progress, unopened }) =>
      progress
        ? `(fan-out: ${formatCounts(progress)})`
        : (formatUnopened(unopened?.input) ?? clip(inputPreview, PREVIEW)),
    ...(tasks.some(({ error }) => error) && {
      error: ({ error }: TaskSummary) => error && clip(headline(error), PREVIEW),
    }),
  });
}

export function formatFailures({ groups, sampled, total }: FailureReport, areLatest: boolean): string {
  if (groups.length === 0) return `There are no ${areLatest ? '' : 'older '}failed tasks.`;
  const table = formatTable(groups, {
    group: ({ id }) => id,
    count: ({ count }) => count,
    task: ({ task }) => task,
    queue: ({ queue }) => queue,
    latest: ({ lastAt }) => lastAt,
    error: ({ pattern, needsAttention }) => (needsAttention ? styled('red', `(${ATTENTION}) ${pattern}`) : pattern),
  });
  const scope = `These are ${areLatest ? 'the latest' : 'a further'} ${formatNumber(sampled)} of ${formatNumber(total)} failed tasks.`;
  return sampled < total ? `${table}\n${paint('dim', scope)}` : table;
}

export function formatTask(task: TaskInfo, timeline?: RunTimeline): string {
  const { startedAt, finishedAt, fanOut, childIndex, unopened = {} } = task;
  const details = formatDetails({
    Id: task.id,
    Task:
      task.version === undefined
        ? `${task.task}${fanOut ? ' (a fan-out)' : ''}`
        : `${task.task} (version ${task.version})`,
    Queue: task.queue,
    State: task.cancelling ? styled('yellow', `${task.state}, being cancelled`) : stateCell(task.state),
    'Needs attention': task.needsAttention
      ? styled('red', task.notUndone?.length ? `not undone: ${task.notUndone.join(', ')}` : 'yes')
      : undefined,
    'Failed at': timeline?.failedAt && printable(timeline.failedAt),
    'Retry step': timeline && task.state === 'failed' ? formatRetryStep(timeline) : undefined,
    Repeats: task.series && formatRecurrence(task.series),
    Attempts: fanOut ? undefined : task.attempts,
    Priority: task.priority || undefined,
    Key: task.key,
    Node: task.node,
    Series: task.seriesId,
    'Called by': childIndex === undefined ? task.parentId : undefined,
    'Fan-out': childIndex === undefined ? undefined : `${task.parentId}, at index ${childIndex}`,
    Enqueued: task.enqueuedAt,
    Started: startedAt,
    Finished: finishedAt,
    Took: startedAt && finishedAt && formatSpan(finishedAt.getTime() - startedAt.getTime()),
    'Next run': task.nextRunAt,
    Position: task.position?.join(', '),
    Progress: fanOut
      ? formatFanOut(task.progress as FanOutCounts, fanOut.writing)
      : (formatUnopened(unopened.progress) ?? formatData(task.progress)),
    Children: fanOut && `drover task list --parent ${task.id}`,
    Meta: Object.keys(task.meta).length > 0 ? formatData(task.meta) : formatUnopened(unopened.meta),
    Input: formatUnopened(unopened.input) ?? formatData(task.input),
    Result:
      fanOut && task.result
        ? formatCounts(task.result as FanOutCounts)
        : (formatUnopened(unopened.result) ?? formatData(task.result)),
  });
  const sections = {
    'Waiting for': task.waitingFor && task.waitingFor.length > 0 && formatWaits(task.waitingFor),
    Error: task.error && printableLines(formatError(task.error)),
    History: task.history.length > 0 && formatHistory(task.history),
    Trace: task.trace && task.trace.length > 0 && formatTrace(task.trace),
    Logs: printableLines(formatLog(task.logLines)),
    Stdout: printableLines(task.stdout?.trimEnd() ?? ''),
    Stderr: printableLines(task.stderr?.trimEnd() ?? ''),
  };
  return [
    details,
    ...Object.entries(sections).flatMap(([heading, body]) => (body ? formatSection(heading, body) : [])),
  ].join('\n');
}

export function formatRecurrence({ every, cron, timezone }: SeriesInfo): string {
  return every === undefined ? `${cron} (${timezone ?? 'UTC'})` : `every ${formatDuration(every)}`;
}

function formatFanOut(counts: FanOutCounts, isWriting: boolean): string {
  const bar = drawBar(endedIn(counts) / Math.max(counts.total, 1));
  return `${bar} ${formatCounts(counts)}${isWriting ? ', and more are being written' : ''}`;
}

function formatRetryStep({ retryStepRefusal: refusal }: RunTimeline): string {
  return refusal === undefined ? 'possible, with `task retry-step`' : `refused. ${printable(refusal)}`;
}

function formatWaits(waits: WaitInfo[]): string {
  return formatTable(waits, {
    node: ({ path }) => path,
    for: ({ signal, child }) => (signal === undefined ? (child ? `task ${child}` : 'time') : `signal ${signal}`),
    until: ({ until }) => until,
  });
}

function formatError(error: ErrorRecord): string {
  const inner = (error.errors ?? []).map((one) => `Inner ${formatError(one)}`.replace(/^/gm, '  '));
  if (error.omittedErrors) inner.push(`  and ${formatNumber(error.omittedErrors)} more`);
  const own = [headline(error), ...(error.stack?.match(/^ +at .*/gm) ?? []), ...inner].join('\n');
  return error.cause ? `${own}\nCaused by ${formatError(error.cause)}` : own;
}

function formatHistory(history: TaskInfo['history']): string {
  return formatTable(history, {
    attempt: ({ attempt }) => attempt,
    outcome: ({ type }) => type,
    when: ({ at }) => at,
    node: ({ node }) => node,
    error: (entry) => (entry.type === 'edited' ? `The input was ${formatOldInput(entry)}` : withCauses(entry.error)),
  });
}

function formatOldInput({ input, inputSize, unopened }: HistoryEntry): string {
  if (inputSize !== undefined) return `${formatNumber(inputSize)} bytes, too large to keep`;
  return formatUnopened(unopened?.input) ?? clip(formatData(input).replaceAll(/\n\s*/g, ' ') || 'undefined', OLD_INPUT);
}

function formatTrace(trace: TraceEntry[]): string {
  return formatTable(trace, {
    node: ({ path }) => path,
    type: ({ type }) => type,
    status: ({ status }) => styled(status.endsWith('failed') ? 'red' : status !== 'completed' && 'yellow', status),
    attempts: ({ attempts }) => attempts,
    took: ({ startedAt, finishedAt }) => formatSpan(finishedAt - startedAt),
    detail: ({ error, decision }) =>
      error ? withCauses(error) : decision && `${decision.result}${decision.rule ? `, by ${decision.rule}` : ''}`,
    ...(trace.some(({ child }) => child) && { child: ({ child }: TraceEntry) => child }),
  });
}
