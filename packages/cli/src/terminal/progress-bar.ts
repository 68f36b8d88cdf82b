import { formatSpan, plural } from './text.js';

const REDRAW_EVERY = 100;
const BAR_WIDTH = 24;

interface Screen {
  isTTY?: boolean;
  columns?: number;
  write(text: string): unknown;
}

export const drawBar = (fraction: number) => '█'.repeat(Math.round(fraction * BAR_WIDTH)).padEnd(BAR_WIDTH, '░');

/** One line that redraws itself. It draws nothing where stderr is not a terminal. */
export class ProgressBar {
  private readonly startedAt = performance.now();
  private drawnAt = -Infinity;

  constructor(
    private readonly label: string,
    private readonly screen: Screen = process.stderr,
  ) {}

  /** `done` is a number of rows, or a text to show in its place. */
  update(done: number | string, fraction: number): void {
    const now = performance.now();
    if (!this.screen.isTTY || now - this.drawnAt < REDRAW_EVERY) return;
    this.drawnAt = now;
    const elapsed = now - this.startedAt;
    const detail = typeof done === 'number' ? plural(done, 'row') : done;
    const left = elapsed > 1000 && fraction > 0 ? `, ${formatSpan(elapsed / fraction - elapsed)} left` : '';
    const line = `${this.label} ${drawBar(fraction)} ${Math.floor(fraction * 100)}%  ${detail}${left}`;
    this.screen.write(`\r${line.slice(0, (this.screen.columns || 80) - 1)}\x1b[K`);
  }

  clear(): void {
    if (this.drawnAt > -Infinity) this.screen.write('\r\x1b[K');
  }
}
