import { Excuses, type Fault } from './excuses.js';
import { checkFanOuts } from './fan-outs.js';
import { gather, type Run, type Task } from './histories.js';
import { checkHolds } from './hold-rule.js';
import { effectsOf, fateOf, isUndone, keyOf, kindOf, rateKeyOf, type Kind } from './kinds.js';
import type { Line } from './ledger.js';
import { isWholeOutput } from './output.js';
import { checkRate } from './rate-rule.js';
import type { Release } from './releases.js';
import { holdOf } from './shared-lane.js';
import { ExpectedTotals, type State, type Totals } from './totals.js';
import { hasCompleted, isUndo, leftStanding, type End } from './undo-rule.js';
import { DELAY, LIMIT, PERIOD } from './workload.js';

export const RULES = {
  lost: 'acknowledged tasks that were lost',
  twice: 'tasks that ended twice',
  refused: 'refused tasks that ran',
  rerun: 'reruns that no fault explains',
  stale: 'stale results accepted',
  cancelled: 'cancelled tasks that started',
  early: 'delayed tasks that ran early',
  limit: 'breaches of the concurrency of a queue or a shared limit',
  order: "breaches of a key's order",
  rate: 'breaches of a rate limit',
  hold: 'starts during a hold',
  damaged: 'inputs and results that were not intact',
  awaited: 'awaited results that did not arrive',
  output: 'watchers that missed a value or the end, or got a value twice or out of order',
  slots: 'schedule slots without exactly one task',
  effects: 'workflows with the wrong effects',
  standing: 'workflows that ended with an effect standing unsaid',
  fanOut: 'fan-outs that were miscounted, or did not settle once',
  stuck: 'things that did not resume, or crashed',
  keys: 'keys that retention does not explain',
  memory: 'memory that did not level off',
};

export type Rule = keyof typeof RULES;
export type Violation = [rule: Rule, detail: string];

export const TICK = -1;

/** What is known apart from the ledger. */
export interface Evidence {
  faults: Fault[];
  lease: number;
  totals: Totals;
  /** Tasks that were failed on suspicion of killing their workers. `TICK` stands for any that a schedule made. */
  buried: Set<number>;
  /** The workflow runs that Redis keeps as failed or cancelled. */
  ends: Map<number, End>;
  heldTo: Release;
}

/** Holds the ledger against the guarantees. */
export async function check(lines: AsyncIterable<Line> | Iterable<Line>, evidence: Evidence) {
  const { tasks, slots, blocks, fanOuts } = await gather(lines);
  const excuses = new Excuses(evidence, blocks);
  const violations: Violation[] = [];
  const tally = { acknowledged: 0, resent: 0, refused: 0, reruns: 0, slots: slots.size, workflows: 0 };
  const seen = { results: 0, watches: 0, grants: 0, flagged: 0, handedOver: 0, functions: 0, kinds: new Set<Kind>() };
  const grants = new Map<string, number[]>();
  const limited: [number, Run][] = [];
  const shared = { runs: [] as [number, Run][], grants: [] as [number, number][] };
  const byKey = new Map<string, [number, Run][]>();
  const expected = expectBuried(evidence.buried);

  for (const [n, task] of tasks) {
    const kind = kindOf(n);
    const end = evidence.ends.get(n);
    const breach = (rule: Rule) =>
      void violations.push([rule, `${kind} task ${n}: ${JSON.stringify({ ...task, end })}`]);
    const count = (...states: State[]) =>
      mayBeForgotten(task, excuses) ? expected.addPossible(kind, ...states) : expected.add(kind, ...states);
    const isBuried = evidence.buried.has(n);
    if (task.sent) tally[task.sent.as]++;
    if (task.runs.length > 0 || task.effects) seen.kinds.add(kind);
    if (task.awaited?.outcome === 'arrived') seen.results++;
    if (task.watched) seen.watches++;
    if (task.isFunction) seen.functions++;
    if (end?.notUndone.length) seen.flagged++;
    if (new Set(task.effects?.map(({ run }) => releaseOf(run))).size > 1) seen.handedOver++;

    if (task.damaged) breach('damaged');
    if (!isBuried && !wasWatchedWell(task, excuses)) breach('output');
    if (!isBuried && !hasArrived(kind, task, excuses, evidence.heldTo)) breach('awaited');
    // The first release undid nothing of a run that it gave up on.
    if (task.effects && !(isBuried && evidence.heldTo === 'first')) {
      const standing = leftStanding(asCompleted(task, end, excuses) ?? task.effects, end);
      if (standing.some(({ run }) => !excuses.mayBeUndone(run.from))) breach('standing');
    }
    for (const grantedAt of grantsOf(task, excuses)) {
      const limit = kind === 'keyRated' ? `key ${rateKeyOf(n)}` : kind === 'shared' ? kind : 'queue';
      if (kind === 'shared') shared.grants.push([n, grantedAt]);
      if (!grants.get(limit)?.push(grantedAt)) grants.set(limit, [grantedAt]);
      seen.grants++;
    }

    if (task.sent?.as === 'refused') {
      if (task.runs.length > 0 || task.effects) breach('refused');
    } else if (isBuried) {
      if (task.runs.some((run) => !excuses.mayHaveLost(run))) breach('rerun');
    } else if (kind === 'saga') {
      tally.workflows++;
      checkSteps(task, excuses, breach);
      // Middleware that throws once is no reason to end a run.
      if (end && fateOf(n).startsWith('thrown') && end.code !== 'PROCESS_DIED') breach('effects');
      count(...possibleSagaEnds(task, end, excuses));
    } else if (kind === 'workflow') {
      tally.workflows++;
      checkWorkflow(n, task, excuses, breach);
      if (task.effects) count(isUndone(n) ? 'failed' : 'completed');
    } else {
      const run = checkTask(n, task, excuses, breach);
      tally.reruns += task.runs.length - new Set(task.runs.map(({ attempt }) => attempt)).size;
      count(...possibleEnds(kind, task, run, excuses));
      if (!run || excuses.mayBeUndone(run.from) || excuses.isInDoubt(task, run)) continue;
      if (kind === 'limited') limited.push([n, run]);
      // A lease that has lapsed holds until someone rescues its task, and a permit may go a moment before that.
      if (kind === 'shared' && !excuses.mayHaveLost(run)) shared.runs.push([n, run]);
      if (kind !== 'ordered' || task.sent?.as !== 'acknowledged' || excuses.mayBeUndone(task.sent.at)) continue;
      if (!byKey.get(keyOf(n))?.push([n, run])) byKey.set(keyOf(n), [[n, run]]);
    }
  }
  violations.push(...expected.compare(evidence.totals), ...checkFanOuts(fanOuts, excuses, evidence.buried));
  if (fanOuts.length > 0) seen.kinds.add('fanOut');
  violations.push(...checkLimit('shared', shared.runs), ...checkHolds(tasks, shared.grants, excuses));
  const others = [...checkLimit('queue', limited), ...[...byKey.values()].flatMap(checkOrder), ...checkSlots(slots)];
  const rates = [...grants].flatMap(([limit, times]) => [...checkRate(limit, times, evidence.heldTo)]);
  return { tally: { ...tally, ...seen }, violations: violations.concat(others, rates) };
}

const releaseOf = ({ process }: Run) => process.split('-')[0];

/** Returns the run that ended the task, if one did. */
function checkTask(n: number, task: Task, excuses: Excuses, breach: (rule: Rule) => void) {
  const { sent, dequeued, runs } = task;
  const kind = kindOf(n);
  const lastAttempt = kind === 'flaky' || kind === 'intercepted' || holdOf(n) ? 2 : 1;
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
  const mayBeCancelled = ['asked', 'cancelled', 'cancelling'].includes(dequeued?.outcome ?? '');
  if (!final && !mayBeCancelled && !mayBeForgotten(task, excuses)) breach('lost');
  for (const attempt of new Set(runs.map((run) => run.attempt))) {
    const unexplained = runs.filter((run) => run.attempt === attempt && !excuses.mayHaveLost(run));
    const counted = recorded.findLast((run) => run.attempt === attempt);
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

function hasArrived(kind: Kind, { sent, awaited }: Task, excuses: Excuses, heldTo: Release): boolean {
  if (!awaited || awaited.outcome === 'arrived') return true;
  // The first release gave up if Redis was away just as it looked for the task.
  if (heldTo === 'first' && ['NOT_SENT', 'OUTCOME_UNKNOWN'].includes(awaited.outcome)) return true;
  return kind === 'bulk' && awaited.outcome === 'NOT_FOUND' && excuses.mayHaveBeenFull(sent?.at ?? 0, awaited.at);
}

function wasWatchedWell({ sent, runs, watched }: Task, excuses: Excuses): boolean {
  if (!watched) return true;
  const mayBeUndone = runs.some(({ from, to = from }) => excuses.mayBeUndone(from) || excuses.mayBeUndone(to));
  return isWholeOutput(watched, { mayBeUndone, mayBeFull: excuses.mayHaveBeenFull(sent?.at ?? 0, watched.at) });
}

/** A run that lost its lease may have read the time of another's grant, and a failover may have forgotten one. */
function grantsOf({ runs }: Task, excuses: Excuses): number[] {
  const isCertain = (run: Run) => (run.recordedAt || !excuses.mayHaveLost(run)) && !excuses.mayBeUndone(run.from);
  return runs.flatMap((run) => (run.grantedAt !== undefined && isCertain(run) ? [run.grantedAt] : []));
}

/** Without an `end` it has completed, or retention has removed it, or it is lost and will be missed in the totals. */
function possibleSagaEnds(task: Task, end: End | undefined, excuses: Excuses): State[] {
  if (end) return [end.state];
  if (hasCompleted(task.effects ?? [], end)) return ['completed'];
  const states: State[] = task.dequeued ? ['failed', 'cancelled'] : ['failed'];
  return asCompleted(task, end, excuses) ? [...states, 'completed'] : states;
}

/** Its effects, if it may have completed. A failover can forget a cancellation whose undos have run: those are left out. */
function asCompleted({ effects = [], dequeued }: Task, end: End | undefined, excuses: Excuses): Task['effects'] {
  const remembered = effects.filter((effect) => !(dequeued && isUndo(effect) && excuses.mayBeUndone(effect.run.from)));
  return hasCompleted(remembered, end) ? remembered : undefined;
}

/** No producer was told that the replicas had it, so a failover that took it away once it had begun broke no promise. */
function mayBeForgotten({ sent, runs, effects = [] }: Task, excuses: Excuses): boolean {
  const starts = [...runs, ...effects.map(({ run }) => run)];
  return !sent && starts.length > 0 && starts.every(({ from }) => excuses.mayBeUndone(from));
}

function expectBuried(buried: Set<number>): ExpectedTotals {
  const expected = new ExpectedTotals();
  for (const n of buried) {
    if (n === TICK) expected.allow('side failed', Infinity);
    else if (kindOf(n) !== 'fanOut') expected.add(kindOf(n), 'failed');
    // It may be the workflow's child that was buried, and failed its parent.
    if (kindOf(n) === 'workflow') expected.allow('side failed', 1);
  }
  return expected;
}

function checkWorkflow(n: number, task: Task, excuses: Excuses, breach: (rule: Rule) => void) {
  const { effects = [] } = task;
  effects.sort((a, b) => a.run.from - b.run.from);
  const steps = [...new Set(effects.map(({ step }) => step))];
  if (steps.length === 0) return breach('lost');
  if (steps.join() !== effectsOf(n).join()) breach('effects');
  checkSteps(task, excuses, breach);
}

function checkSteps({ effects = [] }: Task, excuses: Excuses, breach: (rule: Rule) => void) {
  const unexplained = effects.filter(({ run }) => !excuses.mayHaveLost(run)).map(({ step }) => step);
  if (new Set(unexplained).size < unexplained.length) breach('rerun');
}

/** A run that counted had its place in the limit from its start to its end. */
function* checkLimit(limit: string, runs: [number, Run][]): Generator<Violation> {
  let running: Run[] = [];
  for (const [n, run] of runs.sort(([, a], [, b]) => a.from - b.from)) {
    running = [...running.filter(({ to = 0 }) => to > run.from), run];
    if (running.length > LIMIT) yield ['limit', `${limit}: ${running.length} ran at once when task ${n} started`];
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
