import { cancellation, DroverError, queueName, toErrorRecord } from '@drover/core';
import type { ChildCall, ChildEnd, Handler, JournalChange, QueueRef } from '@drover/core';
import { Agenda } from './agenda.js';
import { calledId, type ChildHost, type MemoryFanOuts } from './memory-fan-outs.js';
import { endOfHolds } from './simulated-holds.js';
import { SimulatedTask, type SimulatedTaskSpec, type Surroundings } from './simulated-task.js';

export interface SimulationOptions extends Omit<Surroundings, 'onCommit' | 'onHold' | 'onWoken' | 'clock'> {
  /** Where the clock starts. */
  now: number;
  /** For the tasks that workflows call. */
  handlers: readonly Handler[];
  /** The producer's, unless the test has made its own. */
  fanOuts: MemoryFanOuts | undefined;
}

/** Runs a task and those that it calls, one turn at a time, and skips the clock to whatever is due next. */
export class Simulation {
  /** The virtual clock, which moves only when it is told to. */
  now: number;
  /** In the order in which they were enqueued. */
  readonly tasks = new Map<string, SimulatedTask>();
  private readonly open = new Agenda<{ dueAt: number; takeTurn(): unknown }>();
  private readonly holders = new Set<SimulatedTask>();
  private readonly world: Surroundings;
  /** The name of a task that was called, and has no handler. */
  private missing: string | undefined;

  constructor(private readonly options: SimulationOptions) {
    this.now = options.now;
    const clock = { now: () => this.now, advanceTo: (moment: number) => (this.now = Math.max(this.now, moment)) };
    this.world = {
      ...options,
      clock,
      onCommit: (task, change) => this.relay(task, change),
      onHold: (task) => this.holders.add(task),
      onWoken: (task) => this.open.update(task),
    };
  }

  add(spec: SimulatedTaskSpec): SimulatedTask {
    const hostsOfRuns = this.options.fanOuts?.hostsOfRuns;
    const task: SimulatedTask = new SimulatedTask(this.world, {
      ...spec,
      onEnd: (end) => {
        this.open.delete(task);
        hostsOfRuns?.delete(spec.id);
        spec.onEnd?.(end);
      },
    });
    if (task.stored.isWorkflow) hostsOfRuns?.set(spec.id, this.hostFor(task));
    this.tasks.set(spec.id, task);
    this.open.add(task);
    return task;
  }

  /** Has something happen at a moment. Of things due at one moment, the first to be registered comes first. */
  at(dueAt: number, happen: () => void): void {
    const event = {
      dueAt,
      takeTurn: () => {
        this.open.delete(event);
        happen();
      },
    };
    this.open.add(event);
  }

  /** Returns when `main` has ended, or when nothing more can happen. */
  async run(main: SimulatedTask, maxTurns: number): Promise<void> {
    for (let turns = 0; !main.end; turns++) {
      const next = this.open.takeNext();
      if (!next) return;
      if (turns === maxTurns) {
        const advice = 'If it is meant to wait that often, raise maxTurns.';
        throw new DroverError('TOO_LARGE', `The task has not ended after ${maxTurns} turns. ${advice}`);
      }
      this.world.clock.advanceTo(next.dueAt);
      if (this.holders.size === 0 || !(await this.waitsForHold(next))) await next.takeTurn();
      this.open.update(next);
      if (this.missing) {
        const advice = 'Pass it in `tasks`, or a stand-in made with its implement().';
        throw new DroverError('NOT_FOUND', `The workflow calls task "${this.missing}". ${advice}`);
      }
    }
  }

  /** If a hold keeps it from starting, it is due when that ends. */
  private async waitsForHold(next: object): Promise<boolean> {
    if (!(next instanceof SimulatedTask)) return false;
    const end = await endOfHolds(next, this.holders, this.now);
    if (end > 0) next.stored.dueAt = end;
    return end > 0;
  }

  private relay(parent: SimulatedTask, change: JournalChange): void {
    for (const child of change.calls ?? []) {
      const { call, input, priority, meta = parent.spec.meta } = child;
      const id = childId(parent, child);
      const onEnd = (end: ChildEnd) => parent.deliver({ type: 'child', call, id, ...end });
      this.start(child.task, child.queue, { id, input, priority, meta, onEnd });
    }
    for (const child of change.cancels ?? []) {
      const id = childId(parent, child);
      const called = this.tasks.get(id) ?? this.options.fanOuts?.byId.get(id);
      called?.cancel();
      if (called) continue;
      // It is a fan-out that was never opened.
      parent.deliver({ type: 'child', call: child.call, id, state: 'cancelled', error: toErrorRecord(cancellation()) });
    }
  }

  private hostFor(run: SimulatedTask): ChildHost {
    return {
      start: (id, { queue, task: { name, data: input, meta, priority, attempts, backoff, timeout } }, onEnd) =>
        this.start(name, queue, { id, input, meta, priority, attempts, backoff, timeout, onEnd }),
      cancel: (id) => this.tasks.get(id)?.cancel(),
      onSettled: ({ id, prepared }, end) =>
        run.deliver({ type: 'child', call: prepared.parent?.call ?? '', id, ...end }),
    };
  }

  private start(name: string, queue: QueueRef, spec: Omit<SimulatedTaskSpec, 'handler'>): void {
    const handler = this.options.handlers.find(
      ({ settings }) => settings.name === name && queueName(settings.queue) === queueName(queue),
    );
    if (handler) this.add({ ...spec, handler });
    else this.missing = name;
  }
}

export function childId(parent: SimulatedTask, { queue, call }: Pick<ChildCall, 'queue' | 'call'>): string {
  return calledId(parent.spec.id, queue, call);
}
