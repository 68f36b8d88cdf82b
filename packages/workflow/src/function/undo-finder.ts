import { decode, DroverError, settlesWithin } from '@drover/core';
import type { Undo } from '../node.js';
import type { WorkflowRun } from '../run/run.js';
import { ENDING, runsAgain, type FunctionEnding } from './ending.js';
import { childrenToUndo } from './fan-out-undo.js';
import type { WorkflowFunction } from './flow.js';
import { insideStep, stepAround } from './inside-step.js';
import type { OpenSteps } from './open-steps.js';
import { Playback, type Asked } from './playback.js';
import { quietly } from './quietly.js';
import type { Records } from './records.js';

/** How long a function that awaits something other than `flow` is given to go on, at least. */
const PATIENCE = 1000;

/** An undo is a closure of the function, so it is found by playing the function back as far as its step. */
export class UndoFinder {
  /** Those that have got as far as they will. */
  private readonly spent = new WeakSet<Playback>();
  private detour: Playback | undefined;
  /** What the detour has asked for and not been given. */
  private readonly blocking: { step: Asked; beganAt: number }[] = [];

  constructor(
    private readonly run: WorkflowRun,
    private readonly code: WorkflowFunction,
    private readonly records: Records,
    private readonly playback: Playback,
    private readonly steps: OpenSteps,
  ) {}

  async find(name: string): Promise<{ type: string; undo: Undo } | undefined> {
    const record = this.records.get(name);
    const request = (await this.reach(name, this.playback)) ?? (await this.reach(name, this.takeDetour()));
    const { type, undo } = request ?? {};
    if (!type || !undo || (record && record.type !== type)) return undefined;
    const run: Undo['run'] = (ctx) => {
      const result = decode(record?.result ?? '');
      const rest = type === 'fanOut' ? [childrenToUndo(this.run, name, result)] : [];
      return insideStep(this.run, `the undo of "${name}"`, () => undo.run(ctx, result, ...rest));
    };
    return { type, undo: { policy: undo.policy, run } };
  }

  /** A deploy may have put new steps ahead of the old. This playback passes those that ended the run or did not finish. */
  private takeDetour(): Playback {
    if (this.detour) return this.detour;
    const ending = this.run.store.read<FunctionEnding>(ENDING) ?? {};
    return (this.detour = new Playback(this.run, this.code, (name) => {
      const record = this.records.get(name);
      return record && runsAgain(ending, name, record) ? undefined : record;
    }));
  }

  private async reach(name: string, playback: Playback) {
    while (!playback.asked.has(name) && !this.spent.has(playback)) {
      const mayGoOn = playback.hasNews || (await this.passNewest(playback)) || (await this.awaitNews(playback));
      if (mayGoOn) await playback.catchUp();
      else this.spent.add(playback);
    }
    return playback.asked.get(name)?.request;
  }

  /** Passes only the newest, or an old wait might win a race that it had lost. */
  private async passNewest(playback: Playback): Promise<boolean> {
    if (playback !== this.detour || playback.outcome) return false;
    for (const step of playback.unsettled.splice(0)) {
      this.blocking.push({ step, beganAt: this.steps.beganAt(step.request.name) ?? Number.MAX_SAFE_INTEGER });
    }
    const newest = this.blocking.sort((a, b) => a.beganAt - b.beganAt).pop();
    if (!newest) return false;
    const { request, answer } = newest.step;
    await quietly(() => answer.resolve(request.type === 'sleep' ? undefined : this.standIn(request.name)));
    return true;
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
