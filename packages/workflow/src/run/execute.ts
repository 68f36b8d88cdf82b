import { asPermanent, Cancelled, DroverError, encode, fromErrorRecord, hasCode, PutBack, Snooze } from '@drover/core';
import { toErrorRecord, type ErrorRecord, type RunContext } from '@drover/core';
import type { Original } from '../data/original.js';
import { RunData } from '../data/run-data.js';
import { runBlock } from '../nodes/compensated.js';
import type { Plan } from '../plan.js';
import { resume, STOPPED_MARK } from './bookmark.js';
import { Cursor } from './cursor.js';
import { Failure, Halt, Interruption } from './halt.js';
import { INPUT, openInput } from './input.js';
import { Ledger } from './ledger.js';
import { SIGNAL_PREFIX } from './mailbox.js';
import { HEADER, WorkflowRun, type Header } from './run.js';
import type { Scope } from './scope.js';
import { Store } from './store.js';
import { recheckChildren, retryUnpaid, undoAll } from './undo.js';

const FORMAT = 1;
/** How long a run waits before it looks again for a worker that can read it. */
const HANDOVER_DELAY = 5000;
const ENDED = new Error('The run has ended.');

type Counts = Pick<Header, 'retries' | 'restarts'>;

/** Carries a run on from its journal, until it ends, is suspended, or this worker has to let go of it. */
export async function executeRun(plan: Plan, ctx: RunContext): Promise<unknown> {
  const { journal } = ctx.port;
  const stopped = new Halt();
  const store = new Store(journal, (error) => stopped.abort(error as Error));
  const resumption = await resume(plan, journal, store);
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

  const error = await runRoot(run);
  if (!error && header.cancelled === undefined) {
    await store.settle();
    if (header.cancelled === undefined) return run.data.value;
  }
  if (!error && plan.undoOnCancel) await undoAll(shielded, new Cursor(store, 'cancel'), 0);
  run.updateHeader({ endedIn: ctx.attempt });
  await store.settle();
  // Permanent whatever it was, or a RetryError that a step had no attempts left for would retry the whole run.
  if (error && !run.cancelling) throw fromErrorRecord({ ...error, kind: 'PermanentError', after: undefined });
  throw new Cancelled(header.cancelled);
}

/** Runs the workflow as the outermost block, and returns the error that it ended with. */
async function runRoot(run: WorkflowRun): Promise<ErrorRecord | undefined> {
  const cursor = new Cursor(run.store, 'at');
  const visit = { run, id: '', path: '', prefix: '', halt: run.forward, lane: [], cursor };
  try {
    await runBlock(visit, run.plan.branches, false, () => checkResult(run));
  } catch (error) {
    if (error instanceof Failure) return error.record;
    if (!(error instanceof Interruption)) throw error;
  }
  return undefined;
}

/** A result that cannot be stored fails the run, so it has to be found while the steps can still be undone. */
function checkResult(run: WorkflowRun): void {
  try {
    encode(run.data.value, 'ctx.data', run.maxDataSize);
  } catch (error) {
    throw new Failure(toErrorRecord(error));
  }
}

/** Returns the header of a run that goes on, or the counts for one that starts from its first node. */
async function openJournal(plan: Plan, ctx: RunContext, store: Store): Promise<Header | Counts> {
  const { version = plan.version } = ctx.port.journal;
  const header = store.read<Header>(HEADER);
  if (version !== plan.version) return handOver(ctx, `version ${version} of workflow "${ctx.task}"`);
  if (!header) return { retries: 0, restarts: 0 };
  if (header.format > FORMAT) return handOver(ctx, 'a newer release of Drover');

  const ledger = new Ledger(store);
  const isRetry = header.endedIn !== undefined && ctx.attempt > header.endedIn;
  if (isRetry && ledger.isSettled) {
    for (const key of store.keys()) if (!key.startsWith(SIGNAL_PREFIX) && !key.startsWith(INPUT)) store.remove(key);
    return { retries: header.retries + 1, restarts: header.restarts + 1 };
  }
  if (header.fingerprint !== plan.fingerprint) return refuseChangedDefinition(plan, ctx, store);
  if (store.get(STOPPED_MARK)) {
    store.remove(STOPPED_MARK);
    ledger.report();
  }
  if (isRetry) store.write(HEADER, Object.assign(header, { retries: header.retries + 1, endedIn: undefined }));
  return header;
}

async function begin(plan: Plan, ctx: RunContext, store: Store, input: Original, counts: Counts): Promise<Header> {
  const header = { format: FORMAT, fingerprint: plan.fingerprint, ...counts };
  RunData.initialize(store, await plan.initialData(input.copy()), ctx.port.facts.maxDataSize);
  store.write(HEADER, header);
  store.stage({ version: plan.version, attention: counts.restarts > 0 ? [] : undefined });
  return header;
}

async function handOver(ctx: RunContext, needed: string): Promise<never> {
  await ctx.log(`This run needs ${needed}, which this worker does not have. It waits for a worker that does.`);
  throw new Snooze(HANDOVER_DELAY);
}

async function refuseChangedDefinition({ version }: Plan, ctx: RunContext, store: Store): Promise<never> {
  const problem = `The nodes of workflow "${ctx.task}" have changed since this run started on version ${version}`;
  const advice = `Deploy the old nodes as version ${version} and the new ones under a higher version, then retry the run.`;
  store.write(STOPPED_MARK, true);
  new Ledger(store).report(`${problem}, so it was stopped where it was.`);
  await store.flush();
  throw asPermanent(new DroverError('INCOMPATIBLE', `${problem}. ${advice}`));
}
