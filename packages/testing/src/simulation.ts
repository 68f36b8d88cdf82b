import { derivedId, DroverError, idSuffix, queueName } from '@drover/core';
import type { ChildCall, Handler, JournalChange } from '@drover/core';
import { Agenda } from './agenda.js';
import { endOfHolds } from './simulated-holds.js';
import { SimulatedTask, type SimulatedTaskSpec, type Surroundings } from './simulated-task.js';

export interface SimulationOptions extends Omit<Surroundings, 'onCommit' | 'onHold' | 'onWoken' | 'clock'> {
  /** Where the clock starts. */
  now: number;
  /** For the tasks that workflows call. */
  handlers: readonly Handler[];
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
  private missing: ChildCall | undefined;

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
    const task: SimulatedTask = new SimulatedTask(this.world, {
      ...spec,
      onEnd: (end) => {
        this.open.delete(task);
        spec.onEnd?.(end);
      },
    });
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
        throw new DroverError('NOT_FOUND', `The workflow calls task "${this.missing.task}". ${advice}`);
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
      const handler = this.options.handlers.find(
        ({ settings }) => settings.name === child.task && queueName(settings.queue) === queueName(child.queue),
      );
      const { call, input, priority, meta = parent.spec.meta } = child;
      const id = childId(parent, child);
      if (!handler) this.missing = child;
      else {
        this.add({
          id,
          handler,
          input,
          priority,
          meta,
          onEnd: (end) => parent.deliver({ type: 'child', call, id, ...end }),
        });
      }
    }
    for (const child of change.cancels ?? []) this.tasks.get(childId(parent, child))?.cancel();
  }
}

export function childId(parent: SimulatedTask, { queue, call }: Pick<ChildCall, 'queue' | 'call'>): string {
  return derivedId(idSuffix(queueName(queue), 0), `${parent.spec.id}:${call}`);
}
