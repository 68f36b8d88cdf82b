import { cancellation, decode, derivedId, encode, idSuffix, queueName, randomId, toErrorRecord } from '@drover/core';
import type { ChildEnd, ChildOutcome, ChildPage, ChildQuery, ClosedFanOut, ErrorRecord, TaskInfo } from '@drover/core';
import type { FanOutCounts, FanOutSettled, FanOutSink, Meta, PreparedFanOut, PreparedTask } from '@drover/core';

/** What becomes of a fan-out's children: a recorder keeps them, and a simulation runs them. */
export interface ChildHost {
  start(id: string, child: PreparedTask, onEnd: (end: ChildEnd) => void, fanOut: MemoryFanOut): void;
  cancel(id: string): void;
  onSettled(fanOut: MemoryFanOut, end: ChildEnd): void;
}

/** The id of a run's call. */
export function calledId(runId: string, queue: PreparedFanOut['queue'], call: string): string {
  return derivedId(idSuffix(queueName(queue), 0), `${runId}:${call}`);
}

/** What Redis would keep of one fan-out. */
export class MemoryFanOut {
  readonly children: { id: string; input: string; end?: ChildEnd }[] = [];
  readonly counts: FanOutCounts = { total: 0, completed: 0, failed: 0, cancelled: 0, expired: 0 };
  /** Set when the writing has ended. */
  outcome: ClosedFanOut['outcome'] | undefined;
  end: ChildEnd | undefined;
  private unended = 0;
  private isCancelling = false;
  private isSettled = false;

  constructor(
    readonly id: string,
    readonly prepared: PreparedFanOut,
    private readonly host: ChildHost,
  ) {}

  get settlement(): FanOutSettled {
    const state = this.end?.state as FanOutSettled['state'];
    return { id: this.id, state, meta: decode(this.prepared.meta ?? '{}') as Meta, ...this.counts };
  }

  describe(): TaskInfo {
    const { id, prepared, end } = this;
    return {
      id,
      task: prepared.task,
      queue: queueName(prepared.queue),
      state: end?.state ?? 'suspended',
      input: undefined,
      meta: this.settlement.meta,
      priority: prepared.priority ?? 0,
      ...(end && (end.state === 'completed' ? { result: decode(end.result) } : { error: end.error })),
      ...(prepared.parent && { parentId: prepared.parent.id }),
      progress: { ...this.counts },
      fanOut: { writing: !this.outcome },
      attempts: 0,
      history: [],
      logs: [],
      enqueuedAt: new Date(),
    };
  }

  add(firstIndex: number, chunk: PreparedTask[]): string[] | undefined {
    if (this.outcome) return undefined;
    return chunk.map((child, offset) => this.children[firstIndex + offset]?.id ?? this.start(child));
  }

  close(error: ErrorRecord | undefined): ClosedFanOut {
    if (!this.outcome && error) {
      const message = `The fan-out stopped with ${this.counts.total} written, and is not whole. ${error.message}`;
      const code = error.name === 'DroverError' ? error.code : 'INVALID_INPUT';
      this.end = { state: 'failed', error: { name: 'DroverError', code, message, cause: error } };
    }
    this.outcome ??= error ? 'abandoned' : 'whole';
    this.settleIfDone();
    return { written: this.counts.total, outcome: this.outcome };
  }

  cancel(): void {
    this.outcome ??= 'cancelled';
    this.isCancelling = true;
    for (const { id, end } of this.children) if (!end) this.host.cancel(id);
    this.settleIfDone();
  }

  read({ from, limit, states }: ChildQuery): ChildPage {
    const children = this.children.slice(from, from + limit).flatMap(({ id, end }, offset): ChildOutcome<string>[] => {
      if (!end || (states && !states.includes(end.state))) return [];
      const child = { index: from + offset, id, state: end.state };
      if (end.state !== 'completed') return [{ ...child, error: end.error }];
      return [end.result ? { ...child, result: end.result } : child];
    });
    return { children, next: from + limit < this.children.length ? from + limit : undefined };
  }

  private start(prepared: PreparedTask): string {
    const id = randomId(idSuffix(queueName(prepared.queue), 0));
    const child: MemoryFanOut['children'][number] = { id, input: prepared.task.data };
    this.counts.total = this.children.push(child);
    this.unended++;
    const onEnd = (end: ChildEnd) => {
      child.end = end;
      this.counts[end.state]++;
      this.unended--;
      this.settleIfDone();
    };
    this.host.start(id, prepared, onEnd, this);
    return id;
  }

  private settleIfDone(): void {
    if (this.isSettled || !this.outcome || this.unended > 0) return;
    this.isSettled = true;
    this.end ??= this.isCancelling
      ? { state: 'cancelled', error: toErrorRecord(cancellation()) }
      : { state: 'completed', result: encode(this.counts) };
    this.host.onSettled(this, this.end);
  }
}

export class MemoryFanOuts implements FanOutSink {
  readonly byId = new Map<string, MemoryFanOut>();
  /** For the fan-outs of the runs that are being simulated, by the run's id. */
  readonly hostsOfRuns = new Map<string, ChildHost>();

  constructor(
    private readonly host: ChildHost,
    /** The name of a task that is no fan-out. */
    private readonly nameOf: (id: string) => string | undefined,
  ) {}

  async openFanOut(prepared: PreparedFanOut) {
    const { parent, queue } = prepared;
    const id = parent ? calledId(parent.id, queue, parent.call) : randomId(idSuffix(queueName(queue), 0));
    const host = (parent && this.hostsOfRuns.get(parent.id)) ?? this.host;
    const fanOut = this.byId.get(id) ?? new MemoryFanOut(id, prepared, host);
    this.byId.set(id, fanOut);
    return { id, isOpen: !fanOut.outcome };
  }

  async addChildren(id: string, firstIndex: number, chunk: PreparedTask[]) {
    return this.byId.get(id)?.add(firstIndex, chunk);
  }

  async renewFanOut(id: string) {
    const fanOut = this.byId.get(id);
    return fanOut !== undefined && !fanOut.outcome;
  }

  async closeFanOut(id: string, end: { total: number } | { error: ErrorRecord }): Promise<ClosedFanOut> {
    return this.byId.get(id)?.close('error' in end ? end.error : undefined) ?? { outcome: 'cancelled' };
  }

  async readChildren(id: string, query: ChildQuery) {
    const fanOut = this.byId.get(id);
    const task = fanOut?.prepared.task ?? this.nameOf(id);
    return task === undefined ? undefined : { task, page: fanOut?.read(query) };
  }
}
