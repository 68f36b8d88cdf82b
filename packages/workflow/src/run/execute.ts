import { asPermanent, Cancelled, DroverError, fromErrorRecord, hasCode, PutBack, Snooze } from '@drover/core';
import { FUNCTION_FINGERPRINT, type RunContext } from '@drover/core';
import type { Original } from '../data/original.js';
import type { Plan } from '../plan.js';
import { STOPPED_MARK } from './bookmark.js';
import { Cursor } from './cursor.js';
import { closeFailure, forgetFailure, noteObstacle } from './failure.js';
import { Halt } from './halt.js';
import { INPUT, openInput } from './input.js';
import { Ledger } from './ledger.js';
import { SIGNAL_PREFIX } from './mailbox.js';
import { HEADER, WorkflowRun, type Header } from './run.js';
import type { Scope } from './scope.js';
import { Store } from './store.js';
import { recheckChildren, retryUnpaid, undoAll } from './undo.js';

/** The newest layout of a journal that this release can read. */
const MAX_FORMAT = 2;
/** How long a run waits before it looks again for a worker that can read it. */
const HANDOVER_DELAY = 5000;
const ENDED = new Error('The run has ended.');

type Counts = Pick<Header, 'retries' | 'restarts'>;

/** Carries a run on from its journal, until it ends, is suspended, or this worker has to let go of it. */
export async function executeRun(plan: Plan, ctx: RunContext): Promise<unknown> {
  const { journal } = ctx.port;
  const stopped = new Halt();
  const store = new Store(journal, (error) => stopped.abort(error as Error));
  const resumption = await plan.resume(journal, store);
  const opened = await openJournal(plan, ctx, store);
  const input = await openInput(plan, ctx, store, resumption.input);
  const header = 'format' in opened ? opened : await begin(plan, ctx, store, input.original, opened);
  const run = new WorkflowRun(plan, ctx, store, header, input, stopped, resumption);
  const stopObeying = run.obeySignal();
  try {
    return await runToEnd(run);
  } catch (error) {
    const reason = stopped.abortReason;
    if (!reason) throw error;
    // A renewal that crossed the suspension found no lease, because the run had given it up.
    if (hasCode(reason, 'LEASE_LOST') && run.waitingRoom.suspension) throw run.waitingRoom.suspension;
    // A step that finished while the worker was stopping need not run again.
    await store.flush().catch(() => {});
    throw hasCode(reason, 'STOPPED') ? new PutBack(reason.message, { cause: reason }) : reason;
  } finally {
    stopObeying();
    run.waitingRoom.close();
    stopped.abort(ENDED);
  }
}

async function runToEnd(run: WorkflowRun): Promise<unknown> {
  const { plan, store, header, ctx } = run;
  const shielded: Scope = { run, prefix: '', halt: run.stopped, lane: [] };
  if (header.retries > 0) {
    await retryUnpaid(shielded, new Cursor(store, 'retry'));
    await recheckChildren(run);
  }

  const { result, error } = await run.interpreter.runToEnd();
  if (!error && header.cancelled === undefined) {
    await store.settle();
    if (header.cancelled === undefined) return result;
  }
  if (!error && plan.undoOnCancel) await undoAll(shielded, new Cursor(store, 'cancel'), 0);
  if (error && header.cancelled !== undefined) noteObstacle(store, 'it was cancelled');
  if (error) closeFailure(store, ctx.attempt);
  run.updateHeader({ endedIn: ctx.attempt });
  await store.settle();
  // Permanent whatever it was, or a RetryError that a step had no attempts left for would retry the whole run.
  if (error && !run.cancelling) throw fromErrorRecord({ ...error, kind: 'PermanentError', after: undefined });
  throw new Cancelled(header.cancelled);
}

/** Returns the header of a run that goes on, or the counts for one that starts from its beginning. */
async function openJournal(plan: Plan, ctx: RunContext, store: Store): Promise<Header | Counts> {
  const { journal } = ctx.port;
  const { version = plan.version } = journal;
  const header = store.read<Header>(HEADER);
  if (version !== plan.version) return handOver(ctx, `version ${version} of workflow "${ctx.task}"`);
  if (!header) return { retries: 0, restarts: 0 };
  if (header.format > MAX_FORMAT) return handOver(ctx, 'a newer release of Drover');

  const ledger = new Ledger(store);
  const isRetry = header.endedIn !== undefined && ctx.attempt > header.endedIn;
  if (isRetry && header.goesOn) {
    const hasChangedForm =
      (header.fingerprint === FUNCTION_FINGERPRINT) !== (plan.fingerprint === FUNCTION_FINGERPRINT);
    if (hasChangedForm) return refuseChangedDefinition(plan, ctx, store, header);
    header.format = plan.reopen(store, journal.now());
    forgetFailure(store);
  } else if (isRetry && ledger.isSettled) {
    for (const key of store.keys()) if (!key.startsWith(SIGNAL_PREFIX) && !key.startsWith(INPUT)) store.remove(key);
    return { retries: header.retries + 1, restarts: header.restarts + 1 };
  }
  const isChanged = header.fingerprint !== plan.fingerprint;
  // One that has been reopened counts as stopped where it is, if it cannot go on.
  if (isRetry && (header.goesOn || !isChanged)) {
    store.write(HEADER, Object.assign(header, { retries: header.retries + 1, endedIn: undefined, goesOn: undefined }));
  }
  if (isChanged) return refuseChangedDefinition(plan, ctx, store, header);
  if (store.get(STOPPED_MARK)) {
    store.remove(STOPPED_MARK);
    ledger.report();
  }
  return header;
}

async function begin(plan: Plan, ctx: RunContext, store: Store, input: Original, counts: Counts): Promise<Header> {
  const header = { format: plan.format, fingerprint: plan.fingerprint, ...counts };
  await plan.begin?.(store, input, ctx);
  store.write(HEADER, header);
  store.stage({ version: plan.version, attention: counts.restarts > 0 ? [] : undefined });
  return header;
}

async function handOver(ctx: RunContext, needed: string): Promise<never> {
  await ctx.log(`This run needs ${needed}, which this worker does not have. It waits for a worker that does.`);
  throw new Snooze(HANDOVER_DELAY);
}

async function refuseChangedDefinition(
  { version }: Plan,
  ctx: RunContext,
  store: Store,
  header: Header,
): Promise<never> {
  const [old, change] =
    header.fingerprint === FUNCTION_FINGERPRINT ? ['function', 'has become nodes'] : ['nodes', 'have changed'];
  const problem = `The ${old} of workflow "${ctx.task}" ${change} since this run started on version ${version}`;
  const advice = `Deploy the old ${old} as version ${version} and the new code under a higher version, then retry the run.`;
  store.write(STOPPED_MARK, true);
  new Ledger(store).report(`${problem}, so it was stopped where it was.`);
  await store.flush();
  throw asPermanent(new DroverError('INCOMPATIBLE', `${problem}. ${advice}`));
}
