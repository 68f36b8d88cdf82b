import uPlot from 'uplot';
import type { Mark } from '../data/marks.js';

export type Tone = 'good' | 'bad' | 'warning' | 'busy' | 'resting';

/** A mark at the index of its step. */
export type PlacedMark = Mark & { index: number };

interface PlotOptions {
  tones: Tone[];
  format: (value: number) => string;
  marks: () => PlacedMark[];
  onPoint: (index: number | undefined) => void;
  onDrag: (from: number, to: number) => void;
}

const HEIGHT = 150;
const FONT = '11px system-ui, sans-serif';
const MARK_TONES = { start: 'accent', change: 'text' };

const clock = new Intl.DateTimeFormat(undefined, { hour: '2-digit', minute: '2-digit', hourCycle: 'h23' });
const day = new Intl.DateTimeFormat(undefined, { month: 'short', day: 'numeric' });
const isMidnight = (at: number) => new Date(at).setHours(0, 0, 0, 0) === at;

/** A uPlot that follows its holder's width and the page's theme, until it is destroyed. */
export function createPlot(holder: HTMLElement, { tones, format, marks, onPoint, onDrag }: PlotOptions): uPlot {
  // A canvas knows neither the page's variables nor light-dark(), so an element works them out.
  const probe = holder.appendChild(document.createElement('span'));
  const colour = (name: string) => () => {
    probe.style.color = `var(--${name})`;
    return getComputedStyle(probe).color;
  };
  const axis = {
    font: FONT,
    stroke: colour('muted'),
    ticks: { show: false },
    grid: { stroke: colour('line'), width: 1 },
  };

  function drawMarks({ ctx, bbox, data: [times] }: uPlot): void {
    const unit = uPlot.pxRatio;
    ctx.save();
    ctx.lineWidth = unit;
    ctx.setLineDash([2 * unit, 3 * unit]);
    for (const [kind, tone] of Object.entries(MARK_TONES)) {
      ctx.fillStyle = ctx.strokeStyle = colour(tone)();
      for (const index of new Set(marks().flatMap((mark) => (mark.kind === kind ? mark.index : [])))) {
        const x = Math.round(plot.valToPos(times[index] ?? 0, 'x', true));
        ctx.globalAlpha = 0.45;
        ctx.stroke(new Path2D(`M${x} ${bbox.top}v${bbox.height}`));
        ctx.globalAlpha = 1;
        // The shape says the kind too, and they stand apart so that one step can have both.
        const size = 4 * unit;
        const triangle = `M${x - size} ${bbox.top - size}h${2 * size}l${-size} ${1.5 * size}z`;
        const square = `M${x - 0.75 * size} ${bbox.top - 3 * size}h${1.5 * size}v${1.5 * size}h${-1.5 * size}z`;
        ctx.fill(new Path2D(kind === 'start' ? triangle : square));
      }
    }
    ctx.restore();
  }

  const redraw = () => plot.redraw(false, true);
  const darkness = matchMedia('(prefers-color-scheme: dark)');
  const theme = new MutationObserver(redraw);
  const width = new ResizeObserver(() => plot.setSize({ width: holder.clientWidth, height: HEIGHT }));

  const plot: uPlot = new uPlot(
    {
      width: holder.clientWidth,
      height: HEIGHT,
      ms: 1,
      padding: [14, 18, 0, 0],
      legend: { show: false },
      cursor: { y: false, drag: { setScale: false, dist: 4 }, bind: { dblclick: () => null }, points: { show: false } },
      scales: { y: { range: (_, __, max) => [0, Math.max(max * 1.05, 1)] } },
      axes: [
        {
          ...axis,
          size: 28,
          space: 60,
          values: (_, ticks) => ticks.map((at) => (isMidnight(at) ? day : clock).format(at)),
        },
        {
          ...axis,
          size: 56,
          space: 28,
          values: (_, ticks) => ticks.map((tick) => (Number.isInteger(tick) ? format(tick) : '')),
        },
      ],
      series: [
        {},
        ...tones.map((tone) => ({
          stroke: colour(tone),
          width: 1.5,
          points: { show: false, filter: loneValues, size: 4, fill: colour(tone) },
        })),
      ],
      hooks: {
        draw: [drawMarks],
        setCursor: [({ cursor }) => onPoint(cursor.idx ?? undefined)],
        setSelect: [
          ({ select }) =>
            select.width > 0 && onDrag(plot.posToIdx(select.left), plot.posToIdx(select.left + select.width)),
        ],
        destroy: [
          () => {
            for (const observer of [theme, width]) observer.disconnect();
            darkness.removeEventListener('change', redraw);
            probe.remove();
          },
        ],
      },
    },
    [[], ...tones.map(() => [])],
    holder,
  );
  theme.observe(document.documentElement, { attributeFilter: ['data-theme'] });
  width.observe(holder);
  darkness.addEventListener('change', redraw);
  return plot;
}

/** Those with a gap on both sides, which no line would show. */
function loneValues({ data }: uPlot, series: number): number[] {
  const has = (index: number) => typeof data[series]?.[index] === 'number';
  return Array.from(data[0], (_, index) => index).filter((index) => has(index) && !has(index - 1) && !has(index + 1));
}
