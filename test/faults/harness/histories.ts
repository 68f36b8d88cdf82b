import type { Kind } from './kinds.js';
import type { Line } from './ledger.js';
import type { Watched } from './output.js';
import type { Effect } from './undo-rule.js';

export interface Run {
  process: string;
  run: number;
  attempt: number;
  from: number;
  to?: number;
  recordedAt?: number;
  /** On Redis's clock. */
  grantedAt?: number;
  /** Likewise: when the hold that the task's first attempt asked for was surely in force. */
  held?: { from: number; until: number };
}

export interface Task {
  sent?: { as: 'acknowledged' | 'resent' | 'refused'; at: number; kind: Kind };
  dequeued?: { outcome: string; at: number };
  runs: Run[];
  effects?: (Effect & { run: Run })[];
  /** Whether it has run as a workflow that is a function. */
  isFunction?: boolean;
  awaited?: { outcome: string; at: number };
  watched?: Watched & { at: number };
  damaged?: ('input' | 'result')[];
}

/** Puts the lines of all processes together into what happened to each task. */
export async function gather(lines: AsyncIterable<Line> | Iterable<Line>) {
  const tasks = new Map<number, Task>();
  const slots = new Map<number, Set<string>>();
  const blocks: Run[] = [];
  const fanOuts: Line[] = [];
  for await (const { process, at, entry } of lines) {
    if (entry[0] === 'fan-out') {
      fanOuts.push({ process, at, entry });
      continue;
    }
    if (entry[0] === 'slot') {
      slots.set(entry[1], (slots.get(entry[1]) ?? new Set<string>()).add(entry[2]));
      continue;
    }
    const task = tasks.get(entry[1]) ?? { runs: [] };
    tasks.set(entry[1], task);
    if (entry[0] === 'started') task.runs.push({ process, run: entry[2], attempt: entry[3], from: at });
    else if (entry[0] === 'dequeued') task.dequeued = { outcome: entry[2], at };
    else if (entry[0] === 'awaited') task.awaited = { outcome: entry[2], at };
    else if (entry[0] === 'watched') task.watched = { ...entry[2], at };
    else if (entry[0] === 'function') task.isFunction = true;
    else if (entry[0] === 'damaged') (task.damaged ??= []).push(entry[2]);
    else if (entry[0] === 'effect') {
      (task.effects ??= []).push({
        step: entry[2],
        ticket: entry[3],
        run: { process, run: 0, attempt: 1, from: at, to: at },
      });
    } else if (entry[0] === 'held') {
      const run = task.runs.find((one) => one.process === process && one.run === entry[2]) as Run;
      run.held = { from: entry[3], until: entry[4] };
    } else if (entry[0] === 'blocking' || entry[0] === 'granted' || entry[0] === 'ended' || entry[0] === 'recorded') {
      const run = task.runs.find((one) => one.process === process && one.run === entry[2]) as Run;
      if (entry[0] === 'blocking') blocks.push(run);
      else if (entry[0] === 'granted') run.grantedAt = entry[3];
      else run[entry[0] === 'ended' ? 'to' : 'recordedAt'] = at;
    } else task.sent = { as: entry[0], kind: entry[2], at: entry[3] };
  }
  return { tasks, slots, blocks, fanOuts };
}
