import type { Percentiles, Stats } from '@drover/admin/api';
import type { ComponentChildren } from 'preact';
import { useMemo } from 'preact/hooks';
import { api } from '../data/api.js';
import { useFleet } from '../data/fleet.js';
import { marksOf, type Mark } from '../data/marks.js';
import type { Wire } from '../data/request.js';
import { useLoad } from '../data/use-load.js';
import { compact, plural, roughly } from '../format.js';
import { Chart, MarkItem, type Timeline } from '../parts/chart.js';
import { Loaded } from '../parts/loaded.js';
import { go, link, queueLink, toSearch, useRoute } from '../route.js';
import { TaskNames } from './task-names.js';

const MINUTE = 60_000;
const HOUR = 60 * MINUTE;

/** A longer range costs Redis more to read, and changes less. */
const RANGES = {
  '15m': { span: 15 * MINUTE, every: 5000 },
  '1h': { span: HOUR, every: 5000 },
  '6h': { span: 6 * HOUR, every: 30_000 },
  '24h': { span: 24 * HOUR, every: MINUTE },
  '7d': { span: 7 * 24 * HOUR, every: MINUTE },
  '30d': { span: 30 * 24 * HOUR, every: 5 * MINUTE },
};
const RANGE_NAMES = Object.keys(RANGES) as (keyof typeof RANGES)[];
const PERCENTILES = ['p50', 'p95', 'p99'] as const;
const MOST_CHANGES = 500;
const MOST_LISTED = 50;

interface History {
  stats: Wire<Stats>;
  marks: Mark[];
  /** Whether the range has older changes than those that were read. */
  hasMore: boolean;
}

/** Of one queue, or of all together. `children` stand between the charts and the table by task name. */
export function Activity({ queue, children }: { queue?: string; children?: ComponentChildren }) {
  const { query } = useRoute();
  const range = RANGE_NAMES.find((name) => name === query.range) ?? '1h';
  const percentile = PERCENTILES.find((name) => name === query.latency) ?? 'p95';
  const { span, every } = RANGES[range];
  const fleet = useFleet();
  // Redis's clock, also after the tab has been hidden.
  const offset = useMemo(() => fleet.now - Date.now(), [fleet.now]);

  async function read(signal: AbortSignal): Promise<History> {
    // The step in progress counts as one, which also keeps a whole day within the history by the minute.
    const since = Date.now() + offset - span + MINUTE;
    const [stats, changes] = await Promise.all([
      api.stats({ queue, since }, signal),
      readChanges(since - MINUTE, queue, signal),
    ]);
    return { stats, marks: marksOf(stats.starts, changes.items, queue), hasMore: changes.cursor !== undefined };
  }

  const load = useLoad(queue ?? '', read, { every, stage: range });
  const here = queue === undefined ? link('') : queueLink(queue);
  const choices = (label: string, name: string, options: readonly string[], chosen: string) => (
    <nav class="choices" aria-label={label}>
      <span class="muted">{label}</span>
      {options.map((option) => (
        <a href={here + toSearch({ ...query, [name]: option })} aria-current={option === chosen || undefined}>
          {option}
        </a>
      ))}
    </nav>
  );

  return (
    <>
      <div class="chart-controls">
        {choices('Range', 'range', RANGE_NAMES, range)}
        {choices('Percentile', 'latency', PERCENTILES, percentile)}
        <span class="muted">Drag across a chart to open the tasks of that time.</span>
      </div>
      <Loaded load={load} what="the history">
        {(history) => <Charts {...history} queue={queue} percentile={percentile} />}
      </Loaded>
      {children}
      {load.value && <TaskNames stats={load.value.stats} isOfOneQueue={queue !== undefined} />}
    </>
  );
}

async function readChanges(since: number, queue: string | undefined, signal: AbortSignal) {
  const query = { since, traffic: false, limit: MOST_CHANGES };
  const all = await api.audit(query, signal);
  if (queue === undefined || all.cursor === undefined) return all;
  // Changes to other queues must not hide this one's.
  const own = await api.audit({ ...query, queue }, signal);
  return { ...all, items: [...own.items, ...all.items.filter((change) => change.queue === undefined)] };
}

function Charts({
  stats,
  marks,
  hasMore,
  queue,
  percentile,
}: History & { queue?: string; percentile: keyof Percentiles }) {
  const { points, step } = stats;
  const timeline = useMemo(
    (): Timeline => ({
      times: points.map(({ at }) => Date.parse(at)),
      step,
      marks,
      onSelect: (since, until) =>
        go(link('tasks', { queue, since: new Date(since).toISOString(), until: new Date(until).toISOString() })),
    }),
    [stats, marks, queue],
  );
  const totals = (name: 'completed' | 'failed' | 'retried' | 'waiting') => points.map((point) => point[name]);
  const times = (name: 'wait' | 'run') => points.map((point) => (point.run.p99 > 0 ? point[name][percentile] : null));
  const starts = marks.filter(({ kind }) => kind === 'start').length;

  return (
    <>
      <div class="charts">
        <Chart
          title="Throughput"
          note={step < HOUR ? 'per minute' : 'per hour'}
          timeline={timeline}
          series={[
            { label: 'Completed', tone: 'good', values: totals('completed') },
            { label: 'Failed', tone: 'bad', values: totals('failed') },
            { label: 'Retried', tone: 'warning', values: totals('retried') },
          ]}
          format={compact}
          summary="In all"
        />
        <Chart
          title="Latency"
          note={percentile}
          timeline={timeline}
          series={[
            { label: 'Waited', tone: 'warning', values: times('wait') },
            { label: 'Ran', tone: 'busy', values: times('run') },
          ]}
          format={roughly}
          summary="Highest"
        />
        <Chart
          title="Backlog"
          note="at its peak"
          timeline={timeline}
          series={[{ label: 'Waiting', tone: 'resting', values: totals('waiting') }]}
          format={compact}
          summary="Highest"
        />
      </div>
      {marks.length > 0 && (
        <details class="chart-marks">
          <summary>
            Marked: <span data-mark="start">{plural(starts, 'node start')}</span> and{' '}
            <span data-mark="change">{plural(marks.length - starts, 'change')}</span>
            {hasMore && ', which are only the latest'}
          </summary>
          <ul class="marks" aria-label="Marks">
            {marks.slice(0, MOST_LISTED).map((mark) => (
              <MarkItem mark={mark} />
            ))}
          </ul>
          <a href={link('audit', { queue })}>All changes</a>
        </details>
      )}
    </>
  );
}
