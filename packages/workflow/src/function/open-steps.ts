import { asPermanent, DroverError, toAwaitedChild } from '@drover/core';
import type { StepType, StoredWait } from '@drover/core';
import { awaitEnd, callAfresh, type CallState } from '../nodes/call.js';
import type { WaitState } from '../nodes/wait-for.js';
import { Cursor, type CursorEntry } from '../run/cursor.js';
import { Failure, Halt, Interruption } from '../run/halt.js';
import { OPEN_PREFIX, PLACE_PREFIX } from '../run/keys.js';
import { signalTopic } from '../run/mailbox.js';
import { secondTry, type Afresh, type TryState } from '../run/place.js';
import type { WorkflowRun } from '../run/run.js';
import type { Visit } from '../run/scope.js';
import { fanOutAfresh } from './fan-out-undo.js';
import { letGoOfFanOut } from './fan-out.js';
import type { Asked } from './playback.js';
import { drain } from './quietly.js';
import type { NewRecord, Records } from './records.js';
import type { Outcome, Request } from './requests.js';

/** A sleep starts anew, since it may be the deadline of the step that is tried again. */
const AFRESH: Partial<Record<StepType, Afresh>> = { call: callAfresh, fanOut: fanOutAfresh, sleep: () => ({}) };

type State = { type: StepType };
type Work = Pick<Request, 'type' | 'name' | 'execute'>;

/** The steps of a function that are under way in this turn. Each runs as a branch, and ends in a record. */
export class OpenSteps {
  /** Aborted when the function has ended, or the run is cancelled or stopped. */
  readonly halt: Halt;
  private readonly live = new Map<string, Cursor>();

  constructor(
    private readonly run: WorkflowRun,
    private readonly records: Records,
    private readonly onEnd: (name: string) => void,
  ) {
    this.halt = new Halt(run.forward);
  }

  get count(): number {
    return this.live.size;
  }

  /** Whether a wait has taken a signal, and its record is not stored yet. */
  get isTakingSignal(): boolean {
    for (const cursor of this.live.values()) if (cursor.state<WaitState>().value !== undefined) return true;
    return false;
  }

  /** Of one that has failed or was halted. Undefined if it never began. */
  beganAt(name: string): number | undefined {
    return this.run.store.read<CursorEntry>(PLACE_PREFIX + OPEN_PREFIX + name)?.since;
  }

  /** The names of those that the journal has as open, whether or not this turn has taken them up. */
  stored(): string[] {
    return this.run.store.keys(OPEN_PREFIX).map((key) => key.slice(OPEN_PREFIX.length));
  }

  /** Starts those that are not under way, or takes them up where they were. */
  start(all: Asked[]): Promise<void> | void {
    const fresh = all.filter(({ request, record }) => !record && !this.live.has(request.name));
    if (fresh.length > 1) return this.setGoing(fresh);
    for (const { request, rank } of fresh) this.launch(request, this.openCursor(request), rank);
  }

  /** Those whose time has come go first, in the order of those times. A wait that is under way looks again. */
  async setGoing(all: Asked[]): Promise<void> {
    const { waitingRoom, journal } = this.run;
    const unsettled = all.filter(({ record }) => !record);
    const steps = unsettled.map(({ request, rank }) => {
      return { request, rank, cursor: this.openCursor(request), isLive: this.live.has(request.name), dueAt: 0 };
    });
    const awaitsMail = ({ request, cursor }: (typeof steps)[number]) =>
      request.type === 'waitFor' || cursor.state<CallState>().sent;
    if (steps.length > 1 && steps.some(awaitsMail)) await waitingRoom.listen();

    const now = journal.now();
    for (const step of steps) step.dueAt = step.request.dueAt(step.cursor) ?? Infinity;
    const ready = steps.filter(({ dueAt }) => dueAt <= now).sort((a, b) => a.dueAt - b.dueAt || b.rank - a.rank);
    const later = steps.filter(({ dueAt }) => dueAt > now);
    // Those that go first may commit before the others have been taken up.
    await waitingRoom.showing(ready.length > 0 ? later.flatMap(storedWaitOf) : [], async () => {
      for (const { request, cursor, rank, isLive, dueAt } of [...ready, ...later]) {
        if (this.halt.abortReason) return;
        if (!isLive) this.launch(request, cursor, rank);
        else if (dueAt <= now) waitingRoom.wake(signalTopic(request.signal as string), 1);
        if (dueAt <= now && steps.length > 1) await drain();
      }
    });
  }

  /** Halts them all, also those that the function no longer asks for. */
  haltAll(): void {
    const open = this.run.stopped.abortReason ? [] : this.stored();
    if (open.length > 0) this.halt.abort(new DroverError('TASK_CANCELLED', "The workflow's function has ended."));
    for (const name of open.filter((name) => !this.live.has(name))) {
      const cursor = new Cursor(this.run.store, OPEN_PREFIX + name);
      this.launch({ name, type: cursor.state<State>().type as StepType, execute: letGo }, cursor);
    }
  }

  private openCursor({ name, type }: Request): Cursor {
    const { store } = this.run;
    const cursor = new Cursor(store, OPEN_PREFIX + name);
    const was = this.records.get(name)?.type ?? cursor.state<State>().type ?? type;
    if (was === type) return cursor;
    const problem = `"${name}" was a flow.${was} when this run came to it, and is now a flow.${type}.`;
    const advice = `Give the ${type} another name, deploy that, and retry the run.`;
    throw asPermanent(new DroverError('INCOMPATIBLE', `${problem} ${advice}`));
  }

  private launch(work: Work, cursor: Cursor, rank?: number): void {
    const { run, halt } = this;
    const { name, type } = work;
    if (cursor.current.since === undefined) this.begin(cursor, type);
    const visit: Visit = { run, id: name, path: name, prefix: '', halt, lane: [], cursor, rank };
    this.live.set(name, cursor);
    void run.waitingRoom.alongside(() => this.follow(work, visit));
  }

  /** From its place, if it is being tried again. */
  private begin(cursor: Cursor, type: StepType): void {
    const { store, journal } = this.run;
    if (journal.crashes > 0) store.stage({ retraces: true });
    const place = store.read<CursorEntry>(PLACE_PREFIX + cursor.key);
    if (!place) return cursor.begin(journal.now(), { type });
    store.remove(PLACE_PREFIX + cursor.key);
    const { type: was = type, generation } = place.state as Partial<State & TryState>;
    if (was === type) cursor.begin(journal.now(), { ...place.state, type }, place.activity);
    else cursor.begin(journal.now(), { generation, type });
  }

  private async follow({ name, type, execute }: Work, visit: Visit): Promise<void> {
    try {
      let record;
      try {
        record = noteResult(visit, type, await execute(visit));
      } catch (thrown) {
        record = noteEarlyEnd(visit, type, thrown);
      }
      visit.cursor.discard();
      if (record) await this.records.add(name, record);
    } catch (error) {
      this.run.stop(error);
    }
    this.live.delete(name);
    this.onEnd(name);
  }
}

function noteResult(visit: Visit, type: StepType, { result = '', attempts, sent }: Outcome): NewRecord {
  visit.run.trace(visit, type, 'completed', visit.cursor.current.since ?? 0, { attempts });
  return { type, sent, result };
}

/** One that was halted has no record. */
function noteEarlyEnd(visit: Visit, type: StepType, thrown: unknown): NewRecord | undefined {
  if (!(thrown instanceof Failure || thrown instanceof Interruption)) throw thrown;
  const { run, cursor } = visit;
  const startedAt = cursor.current.since ?? 0;
  run.store.write(PLACE_PREFIX + cursor.key, { ...secondTry(cursor, AFRESH[type]), since: startedAt });
  if (thrown instanceof Interruption) return void run.trace(visit, type, 'cancelled', startedAt);
  const { record: error, attempts } = thrown;
  return { type, error, trace: run.trace(visit, type, 'failed', startedAt, { error, attempts }), result: '' };
}

/** Of a step that an earlier turn left waiting. */
function storedWaitOf(step: { request: Request; cursor: Cursor; isLive: boolean; dueAt: number }): StoredWait[] {
  const { request, cursor, isLive, dueAt } = step;
  const { sent } = cursor.state<CallState>();
  const until = dueAt < Infinity ? dueAt : undefined;
  if (isLive || cursor.current.since === undefined || !(request.signal || sent || until)) return [];
  return [{ path: request.name, signal: request.signal, child: sent && toAwaitedChild(sent), until }];
}

/** Ends a step that was open when the run was last held, without its code. A child is cancelled, and awaited. */
async function letGo(visit: Visit): Promise<Outcome> {
  if (visit.cursor.state<State>().type === 'fanOut') return { result: await letGoOfFanOut(visit) };
  const { attempts, result } = visit.cursor.state<Outcome>();
  if (attempts !== undefined) return { attempts, result };
  const { sent, end = sent && (await awaitEnd(visit)) } = visit.cursor.state<CallState>();
  if (end?.state !== 'completed') throw new Interruption();
  return { result: end.result };
}
