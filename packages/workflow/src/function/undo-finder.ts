import { decode, DroverError, settlesWithin, type StepRecord } from '@drover/core';
import type { Undo } from '../node.js';
import type { WorkflowRun } from '../run/run.js';
import type { WorkflowFunction } from './flow.js';
import { insideStep, stepAround } from './inside-step.js';
import { Playback } from './playback.js';
import { quietly } from './quietly.js';
import type { Records } from './records.js';

/** How long a function that awaits something other than `flow` is given to go on, at least. */
const PATIENCE = 1000;

/** An undo is a closure of the function, so it is found by playing the function back as far as its step. */
export class UndoFinder {
  /** Those that have got as far as they will. */
  private readonly spent = new WeakSet<Playback>();
  private detour: Playback | undefined;

  constructor(
    private readonly run: WorkflowRun,
    private readonly code: WorkflowFunction,
    private readonly records: Records,
    private readonly playback: Playback,
  ) {}

  async find(name: string): Promise<{ type: string; undo: Undo } | undefined> {
    const record = this.records.get(name);
    const request = (await this.reach(name, this.playback)) ?? (await this.reach(name, this.takeDetour(record)));
    const { type, undo } = request ?? {};
    if (!type || !undo || (record && record.type !== type)) return undefined;
    const result = record?.result ?? '';
    const run: Undo['run'] = (ctx) =>
      insideStep(this.run, `the undo of "${name}"`, () => undo.run(ctx, decode(result)));
    return { type, undo: { policy: undo.policy, run } };
  }

  /** A deploy may have put new steps ahead of the old. This playback passes those that have failed or not finished. */
  private takeDetour({ order = -1 }: Partial<StepRecord> = {}): Playback {
    return (this.detour ??= new Playback(this.run, this.code, (name) => {
      const record = this.records.get(name);
      return record?.error && record.order > order ? undefined : record;
    }));
  }

  private async reach(name: string, playback: Playback) {
    while (!playback.asked.has(name) && !this.spent.has(playback)) {
      const mayGoOn = playback.hasNews || (await this.passUnsettled(playback)) || (await this.awaitNews(playback));
      if (mayGoOn) await playback.catchUp();
      else this.spent.add(playback);
    }
    return playback.asked.get(name)?.request;
  }

  private async passUnsettled(playback: Playback): Promise<boolean> {
    const passed = playback === this.detour && !playback.outcome ? playback.unsettled.splice(0) : [];
    for (const { request, answer } of passed) {
      await quietly(() => answer.resolve(request.type === 'sleep' ? undefined : this.standIn(request.name)));
    }
    return passed.length > 0;
  }

  private awaitNews(playback: Playback): Promise<boolean> {
    const news = new Promise<void>((resolve) => (playback.onNews = resolve));
    return settlesWithin(news, Math.max(this.run.header.patience ?? 0, PATIENCE));
  }

  /** The function may take it apart. Any other use throws, since an undo that took `undefined` for an id could do harm. */
  private standIn(name: string): unknown {
    const refuse = () => {
      throw new DroverError('INCOMPATIBLE', `"${name}" has not finished in this run, and has no result to undo with.`);
    };
    const get = (_: object, key: PropertyKey): unknown => {
      if (key === 'then') return undefined;
      return typeof key === 'symbol' || stepAround(this.run) ? refuse() : proxy;
    };
    const proxy = new Proxy({}, { get, has: refuse, ownKeys: refuse, getPrototypeOf: refuse });
    return proxy;
  }
}
