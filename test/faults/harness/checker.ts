import type { Harm } from './faults.js';
import type { Kind, Line } from './ledger.js';
import { ExpectedTotals, type State, type Totals } from './totals.js';
import { DELAY, effectsOf, isUndone, keyOf, kindOf, LIMIT, PERIOD } from './workload.js';

export const RULES = {
  lost: 'acknowledged tasks that were lost',
  twice: 'tasks that ended twice',
  refused: 'refused tasks that ran',
  rerun: 'reruns that no fault explains',
  stale: 'stale results accepted',
  cancelled: 'cancelled tasks that started',
  early: 'delayed tasks that ran early',
  limit: "breaches of a queue's concurrency",
  order: "breaches of a key's order",
  slots: 'schedule slots without exactly one task',
  effects: 'workflows with the wrong effects',
  stuck: 'things that did not resume, or crashed',
  keys: 'keys that retention does not explain',
  memory: 'memory that did not level off',
};

export type Rule = keyof typeof RULES;
export type Violation = [rule: Rule, detail: string];

export interface Fault {
  name: string;
  from: number;
  to: number;
  harms: Harm[];
}

export const TICK = -1;

/** What is known apart from the ledger. */
export interface Evidence {
  faults: Fault[];
  lease: number;
  totals: Totals;
  /** Tasks that were failed on suspicion of killing their workers. `TICK` stands for any that a schedule made. */
  buried: Set<number>;
}

interface Run {
  process: string;
  run: number;
  attempt: number;
  from: number;
  to?: number;
  recordedAt?: number;
}

interface Task {
  sent?: { as: 'acknowledged' | 'resent' | 'refused'; at: number; kind: Kind };
  dequeued?: { outcome: string; at: number };
  runs: Run[];
  effects?: { step: string; run: Run }[];
}

/** Holds the ledger against the guarantees. */
export async function check(lines: AsyncIterable<Line> | Iterable<Line>, evidence: Evidence) {
  const { tasks, slots, blocks } = await gather(lines);
  const excuses = new Excuses(evidence, blocks);
  const violations: Violation[] = [];
  const tally = { acknowledged: 0, resent: 0, refused: 0, reruns: 0, slots: slots.size, workflows: 0 };
  const limited: [number, Run][] = [];
  const byKey = new Map<string, [number, Run][]>();
  const expected = expectBuried(evidence.buried);

  for (const [n, task] of tasks) {
    const kind = kindOf(n);
    const breach = (rule: Rule) => void violations.push([rule, `${kind} task ${n}: ${JSON.stringify(task)}`]);
    if (task.sent) tally[task.sent.as]++;
    if (task.sent?.as === 'refused') {
      if (task.runs.length > 0 || task.effects) breach('refused');
    } else if (evidence.buried.has(n)) {
      if (task.runs.some((run) => !excuses.mayHaveLost(run))) breach('rerun');
    } else if (kind === 'workflow') {
      tally.workflows++;
      checkWorkflow(n, task, excuses, breach);
      if (task.effects) expected.add(kind, isUndone(n) ? 'failed' : 'completed');
    } else {
      const run = checkTask(kind, task, excuses, breach);
      tally.reruns += task.runs.length - new Set(task.runs.map(({ attempt }) => attempt)).size;
      expected.add(kind, ...possibleEnds(kind, task, run, excuses));
      if (!run || excuses.mayBeUndone(run.from) || excuses.isInDoubt(task, run)) continue;
      if (kind === 'limited') limited.push([n, run]);
      if (kind !== 'ordered' || task.sent?.as !== 'acknowledged' || excuses.mayBeUndone(task.sent.at)) continue;
      if (!byKey.get(keyOf(n))?.push([n, run])) byKey.set(keyOf(n), [[n, run]]);
    }
  }
  violations.push(...expected.compare(evidence.totals));
  const others = [...checkLimit(limited), ...[...byKey.values()].flatMap(checkOrder), ...checkSlots(slots)];
  return { tally, violations: violations.concat(others) };
}

class Excuses {
  constructor(
    private readonly evidence: Evidence,
    /** The runs that blocked their event loop, in order within each process. */
    private readonly blocks: Run[],
  ) {}

  /** Whether a fault may have taken this run's lease. A lease is lost some time after its fault begins. */
  mayHaveLost(run: Run): boolean {
    const hits = ({ takesLeases }: Harm) => takesLeases === 'all' || takesLeases === run.process;
    return this.during(this.heldFrom(run), this.heldUntil(run), hits);
  }

  /** Whether its process may have stood still between the claim and the start. */
  mayBeLate(run: Run): boolean {
    const hits = ({ takesLeases, rollsBack }: Harm) => takesLeases === run.process || rollsBack;
    return this.during(this.heldFrom(run), run.from, hits);
  }

  mayBeUndone(at: number): boolean {
    return this.during(at, at, ({ rollsBack }) => rollsBack);
  }

  /** Whether another of its runs may be the one that counted. */
  isInDoubt({ runs }: Task, run: Run): boolean {
    return runs.length > 1 && run.recordedAt === undefined;
  }

  /** A task that was claimed together with one that blocks starts only after the block. */
  private heldFrom({ process, from }: Run): number {
    const { lease } = this.evidence;
    const isJustBefore = ({ to = Infinity }: Run) => to <= from && from <= to + lease;
    return this.blocks.find((block) => block.process === process && isJustBefore(block))?.from ?? from;
  }

  /** An outcome that is unsent when a block begins stays so until the block ends. */
  private heldUntil({ process, to = Infinity, recordedAt = Infinity }: Run): number {
    let until = to;
    for (const block of this.blocks) {
      if (block.process !== process || block.from > Math.min(until + this.evidence.lease, recordedAt)) continue;
      until = Math.max(until, block.to ?? Infinity);
    }
    return until;
  }

  private during(from: number, to: number, matches: (harm: Harm) => unknown): boolean {
    const { faults, lease } = this.evidence;
    return faults.some((fault) => fault.from <= to + lease && from - lease <= fault.to && fault.harms.some(matches));
  }
}

/** Returns the run that ended the task, if one did. */
function checkTask(kind: Kind, { sent, dequeued, runs }: Task, excuses: Excuses, breach: (rule: Rule) => void) {
  const lastAttempt = kind === 'flaky' ? 2 : 1;
  runs.sort((a, b) => a.from - b.from);
  const recorded = runs.filter(({ recordedAt }) => recordedAt !== undefined);
  if (recorded.filter(({ from }) => !excuses.mayBeUndone(from)).length > 1) breach('twice');
  if (kind === 'delayed' && sent && runs[0] && runs[0].from < sent.at + DELAY - 2) breach('early');

  // A task that was put back after a fault is waiting again, and can be cancelled there.
  const isExcused = (run: Run) => (run.from < (dequeued?.at ?? 0) ? excuses.mayHaveLost(run) : excuses.mayBeLate(run));
  if (dequeued?.outcome === 'cancelled' && !excuses.mayBeUndone(dequeued.at) && !runs.every(isExcused)) {
    breach('cancelled');
  }

  const final = recorded.at(-1) ?? runs.findLast(({ attempt, to }) => attempt === lastAttempt && to !== undefined);
  if (!final && !['asked', 'cancelled', 'cancelling'].includes(dequeued?.outcome ?? '')) breach('lost');
  for (const attempt of new Set(runs.map((run) => run.attempt))) {
    const unexplained = runs.filter((run) => run.attempt === attempt && !excuses.mayHaveLost(run));
    const counted = recorded.find((run) => run.attempt === attempt);
    if (attempt > lastAttempt || unexplained.some((run) => run !== (counted ?? unexplained[0]))) breach('rerun');
  }
  if (final?.recordedAt && runs.some((run) => run.from > final.from && !excuses.mayBeLate(run))) breach('stale');
  return final;
}

/** The states in which Redis may have counted a task. `final` is the run that ended it. */
function possibleEnds(kind: Kind, { dequeued }: Task, final: Run | undefined, excuses: Excuses): State[] {
  if (!dequeued) return final ? [kind === 'doomed' ? 'failed' : 'completed'] : [];
  if (['cancelled', 'cancelling'].includes(dequeued.outcome) && !excuses.mayBeUndone(dequeued.at)) return ['cancelled'];
  if (final?.recordedAt && !excuses.mayBeUndone(final.from)) return ['completed'];
  // The answer to the cancellation was lost, or a failover may have undone it.
  return ['completed', 'cancelled'];
}

function expectBuried(buried: Set<number>): ExpectedTotals {
  const expected = new ExpectedTotals();
  for (const n of buried) {
    if (n === TICK) expected.allow('side failed', Infinity);
    else expected.add(kindOf(n), 'failed');
    // It may be the workflow's child that was buried, and failed its parent.
    if (kindOf(n) === 'workflow') expected.allow('side failed', 1);
  }
  return expected;
}

function checkWorkflow(n: number, { effects = [] }: Task, excuses: Excuses, breach: (rule: Rule) => void) {
  effects.sort((a, b) => a.run.from - b.run.from);
  const steps = [...new Set(effects.map(({ step }) => step))];
  if (steps.length === 0) return breach('lost');
  if (steps.join() !== effectsOf(n).join()) breach('effects');
  const unexplained = effects.filter(({ run }) => !excuses.mayHaveLost(run)).map(({ step }) => step);
  if (new Set(unexplained).size < unexplained.length) breach('rerun');
}

/** A run that counted had its place in the limit from its start to its end. */
function* checkLimit(runs: [number, Run][]): Generator<Violation> {
  let running: Run[] = [];
  for (const [n, run] of runs.sort(([, a], [, b]) => a.from - b.from)) {
    running = [...running.filter(({ to = 0 }) => to > run.from), run];
    if (running.length > LIMIT) yield ['limit', `${running.length} ran at once when task ${n} started`];
  }
}

function checkOrder(runs: [number, Run][]): Violation[] {
  return runs
    .sort(([a], [b]) => a - b)
    .flatMap(([n, run], index): Violation[] => {
      const [before, earlier] = runs[index - 1] ?? [];
      return run.from < (earlier?.to ?? 0) ? [['order', `task ${n} started before task ${before} had ended`]] : [];
    });
}

function* checkSlots(slots: Map<number, Set<string>>): Generator<Violation> {
  const times = [...slots.keys()].sort((a, b) => a - b);
  for (const [index, time] of times.entries()) {
    const gap = time - (times[index - 1] ?? time - PERIOD);
    if (gap !== PERIOD) yield ['slots', `slot ${time} came ${gap} ms after the one before`];
    if (slots.get(time)?.size !== 1) yield ['slots', `slot ${time} made ${slots.get(time)?.size} tasks`];
  }
}

async function gather(lines: AsyncIterable<Line> | Iterable<Line>) {
  const tasks = new Map<number, Task>();
  const slots = new Map<number, Set<string>>();
  const blocks: Run[] = [];
  for await (const { process, at, entry } of lines) {
    if (entry[0] === 'slot') {
      slots.set(entry[1], (slots.get(entry[1]) ?? new Set<string>()).add(entry[2]));
      continue;
    }
    const task = tasks.get(entry[1]) ?? { runs: [] };
    tasks.set(entry[1], task);
    if (entry[0] === 'started') task.runs.push({ process, run: entry[2], attempt: entry[3], from: at });
    else if (entry[0] === 'dequeued') task.dequeued = { outcome: entry[2], at };
    else if (entry[0] === 'effect') {
      (task.effects ??= []).push({ step: entry[2], run: { process, run: 0, attempt: 1, from: at, to: at } });
    } else if (entry[0] === 'blocking' || entry[0] === 'ended' || entry[0] === 'recorded') {
      const run = task.runs.find((one) => one.process === process && one.run === entry[2]) as Run;
      if (entry[0] === 'blocking') blocks.push(run);
      else run[entry[0] === 'ended' ? 'to' : 'recordedAt'] = at;
    } else task.sent = { as: entry[0], kind: entry[2], at: entry[3] };
  }
  return { tasks, slots, blocks };
}
