import { useLayoutEffect, useRef, useState } from 'preact/hooks';
import type uPlot from 'uplot';
import type { Mark } from '../data/marks.js';
import { NONE } from '../format.js';
import { createPlot, type PlacedMark, type Tone } from './plot.js';
import { Clipped } from './values.js';

export interface Series {
  label: string;
  tone: Tone;
  /** One for each step. `null` is a gap. */
  values: (number | null)[];
}

/** What the charts of one view share. */
export interface Timeline {
  /** When each step begins. */
  times: number[];
  step: number;
  marks: Mark[];
  onSelect: (since: number, until: number) => void;
}

interface ChartProps {
  title: string;
  note: string;
  timeline: Timeline;
  series: Series[];
  format: (value: number) => string;
  /** What the legend shows while no step is pointed at. */
  summary: 'In all' | 'Highest';
}

/** How close to a mark the pointer must be, in pixels. */
const REACH = 4;
const MOST_MARKS = 4;

const moment = new Intl.DateTimeFormat(undefined, {
  month: 'short',
  day: 'numeric',
  hour: '2-digit',
  minute: '2-digit',
  hourCycle: 'h23',
});

export function Chart({ title, note, timeline, series, format, summary }: ChartProps) {
  const { times, step } = timeline;
  const holder = useRef<HTMLDivElement>(null);
  const plot = useRef<uPlot | undefined>(undefined);
  const [index, setIndex] = useState<number | undefined>(undefined);
  /** Where a selection by keyboard began. */
  const anchor = useRef<number | undefined>(undefined);

  const marks = timeline.marks
    .map((mark): PlacedMark => ({ ...mark, index: Math.floor((mark.at - (times[0] ?? 0)) / step) }))
    .filter((mark) => mark.index >= 0 && mark.index < times.length);
  const open = (from: number, to: number) =>
    timeline.onSelect(times[Math.min(from, to)] ?? 0, (times[Math.max(from, to)] ?? 0) + step);
  const latest = useRef({ marks, open });
  latest.current = { marks, open };

  useLayoutEffect(() => {
    if (!holder.current) return undefined;
    const made = (plot.current = createPlot(holder.current, {
      tones: series.map(({ tone }) => tone),
      format,
      marks: () => latest.current.marks,
      onPoint: setIndex,
      onDrag: (from, to) => latest.current.open(from, to),
    }));
    return () => made.destroy();
  }, []);
  useLayoutEffect(() => plot.current?.setData([times, ...series.map(({ values }) => values)]), [timeline, note]);

  const positionOf = (at: number) => plot.current?.valToPos(times[at] ?? 0, 'x') ?? 0;

  function point(at: number | undefined, from?: number): void {
    anchor.current = from;
    const [here, there] = at === undefined ? [0, 0] : [positionOf(at), positionOf(from ?? at)];
    const height = plot.current?.over.clientHeight ?? 0;
    plot.current?.setSelect({ left: Math.min(here, there), width: Math.abs(here - there), top: 0, height }, false);
    plot.current?.setCursor(at === undefined ? { left: -10, top: -10 } : { left: here, top: 0 });
  }

  function onKeyDown(event: KeyboardEvent): void {
    const last = times.length - 1;
    const at = index ?? last;
    const [one, leap] = [index === undefined ? 0 : 1, Math.ceil(times.length / 12)];
    const moves = { ArrowLeft: -one, ArrowRight: one, PageUp: -leap, PageDown: leap, Home: -at, End: last - at };
    const move = moves[event.key as keyof typeof moves] as number | undefined;
    if (event.altKey || event.ctrlKey || event.metaKey) return;
    const from = event.shiftKey ? (anchor.current ?? at) : undefined;
    if (move !== undefined) point(Math.max(0, Math.min(last, at + move)), from);
    else if (event.key === 'Enter' && index !== undefined) open(anchor.current ?? index, index);
    else if (event.key === 'Escape') point(undefined);
    else return;
    event.preventDefault();
  }

  const pointed = index === undefined ? undefined : times[index];
  const near = marks.filter(
    (mark) => index !== undefined && Math.abs(positionOf(mark.index) - positionOf(index)) <= REACH,
  );
  function shown({ values }: Series): string {
    const known = (index === undefined ? values : [values[index]]).filter((value) => typeof value === 'number');
    if (known.length === 0) return NONE;
    return format(known.reduce((a, b) => (summary === 'In all' ? a + b : Math.max(a, b))));
  }

  return (
    <section class="card chart" aria-label={title}>
      <header class="heading">
        <h2>{title}</h2>
        <span class="muted">{note}</span>
        <span class="muted when">{pointed === undefined ? summary : moment.format(pointed)}</span>
      </header>
      <p class="legend" aria-live={index === undefined ? 'off' : 'polite'}>
        {pointed !== undefined && <time class="unseen">{moment.format(pointed)}</time>}
        {series.map((one) => (
          <span data-tone={one.tone}>
            {one.label} <strong>{shown(one)}</strong>{' '}
          </span>
        ))}
      </p>
      <div
        ref={holder}
        class="plot"
        tabIndex={0}
        role="application"
        aria-label={`${title}. The arrow keys move through time, Shift selects, and Enter opens the tasks of that time.`}
        onKeyDown={onKeyDown}
        onBlur={() => point(undefined)}
      />
      {near.length > 0 && (
        <ul class="marks pointed" role="tooltip">
          {near.slice(0, MOST_MARKS).map((mark) => (
            <MarkItem mark={mark} />
          ))}
          {near.length > MOST_MARKS && <li class="muted">and {near.length - MOST_MARKS} more</li>}
        </ul>
      )}
    </section>
  );
}

export function MarkItem({ mark: { at, kind, text } }: { mark: Mark }) {
  return (
    <li data-mark={kind}>
      <time class="muted" dateTime={new Date(at).toISOString()}>
        {moment.format(at)}
      </time>{' '}
      <Clipped text={text} length={200} />
    </li>
  );
}
