import { useLayoutEffect, useRef, useState } from 'preact/hooks';
import type { Point } from '../data/history.js';
import { NONE } from '../format.js';

type Series = Exclude<keyof Point, 'at'>;

interface ChartProps {
  title: string;
  points: Point[];
  /** The label of each series. */
  series: Partial<Record<Series, string>>;
  format: (value: number) => string;
}

const HEIGHT = 150;
const PLOT = { left: 56, right: 14, top: 8, bottom: HEIGHT - 24 };
const SHORTEST_SPAN = 60_000;

const clockTime = (at: number) => new Date(at).toLocaleTimeString(undefined, { hourCycle: 'h23' });

/** The legend shows the latest values, or those of the moment picked with the pointer or the arrow keys. */
export function Chart({ title, points, series, format }: ChartProps) {
  const [frame, width] = useWidth();
  const [pickedAt, pick] = useState<number | undefined>(undefined);
  const names = Object.keys(series) as Series[];
  const picked = points.find(({ at }) => at === pickedAt);
  const shown = picked ?? points.at(-1);

  const end = points.at(-1)?.at ?? 0;
  const start = Math.min(points[0]?.at ?? 0, end - SHORTEST_SPAN);
  const ceiling = roundUp(Math.max(...points.flatMap((point) => names.map((name) => point[name] ?? 0))));
  const right = width - PLOT.right;
  const x = (at: number) => PLOT.left + ((at - start) / (end - start)) * (right - PLOT.left);
  const y = (value: number) => PLOT.bottom - (value / ceiling) * (PLOT.bottom - PLOT.top);

  function pickNearest(offset: number): void {
    const distance = ({ at }: Point) => Math.abs(x(at) - offset);
    pick(points.toSorted((one, other) => distance(one) - distance(other))[0]?.at);
  }

  function step(event: KeyboardEvent): void {
    const direction = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
    if (direction && shown) pick((points[points.indexOf(shown) + direction] ?? shown).at);
  }

  return (
    <section class="card chart" aria-label={title} ref={frame}>
      <header class="heading">
        <h2>{title}</h2>
        {picked && <span class="muted">at {clockTime(picked.at)}</span>}
      </header>
      <p class="legend">
        {names.map((name) => (
          <span data-series={name}>
            {series[name]} <strong>{shown?.[name] === undefined ? NONE : format(shown[name])}</strong>
          </span>
        ))}
      </p>
      <svg
        height={HEIGHT}
        role="img"
        aria-label={`${title} over time. The arrow keys pick a moment.`}
        tabindex={0}
        onPointerMove={(event) => pickNearest(event.offsetX)}
        onPointerLeave={() => pick(undefined)}
        onKeyDown={step}
        onBlur={() => pick(undefined)}
      >
        {points.length === 0 ? (
          <text x={width / 2} y={HEIGHT / 2} text-anchor="middle">
            Measuring, from when this page was opened…
          </text>
        ) : (
          <>
            {[0, ceiling / 2, ceiling].map((value) => (
              <>
                <line class="grid" x1={PLOT.left} x2={right} y1={y(value)} y2={y(value)} />
                <text x={PLOT.left - 6} y={y(value) + 4} text-anchor="end">
                  {format(value)}
                </text>
              </>
            ))}
            <text x={PLOT.left} y={HEIGHT - 8}>
              {clockTime(start)}
            </text>
            <text x={right} y={HEIGHT - 8} text-anchor="end">
              {clockTime(end)}
            </text>
            {names.toReversed().map((name) => (
              <g data-series={name}>
                {unbrokenRuns(points, name).map((run) => {
                  const line = run.map(([at, value]) => `${x(at)},${y(value)}`);
                  const floor = [run.at(-1), run[0]].map((point) => `${x(point?.[0] ?? 0)},${PLOT.bottom}`);
                  return (
                    <>
                      <polygon points={[...line, ...floor].join(' ')} />
                      <polyline points={[line[0], ...line].join(' ')} />
                    </>
                  );
                })}
                {shown?.[name] !== undefined && <circle cx={x(shown.at)} cy={y(shown[name])} r={3} />}
              </g>
            ))}
            {picked && <line class="cursor" x1={x(picked.at)} x2={x(picked.at)} y1={PLOT.top} y2={PLOT.bottom} />}
          </>
        )}
      </svg>
    </section>
  );
}

/** Where there was nothing to measure the line has a gap, not a zero. */
function unbrokenRuns(points: Point[], name: Series): [at: number, value: number][][] {
  const runs: [number, number][][] = [[]];
  for (const { at, [name]: value } of points) {
    if (value === undefined) runs.push([]);
    else runs.at(-1)?.push([at, value]);
  }
  return runs.filter((run) => run.length > 0);
}

/** To a number whose half is round too. */
function roundUp(value: number): number {
  if (value <= 2) return 2;
  const magnitude = 10 ** Math.floor(Math.log10(value));
  return magnitude * ([1, 2, 4, 6, 8].find((digit) => digit * magnitude >= value) ?? 10);
}

function useWidth() {
  const element = useRef<HTMLElement>(null);
  const [width, setWidth] = useState(300);
  useLayoutEffect(() => {
    const observer = new ResizeObserver(([entry]) => entry && setWidth(entry.contentRect.width));
    if (element.current) observer.observe(element.current);
    return () => observer.disconnect();
  }, []);
  return [element, width] as const;
}
