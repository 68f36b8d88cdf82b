import { decode, DroverError, settlesWithin } from '@drover/core';
import type { Undo } from '../node.js';
import type { WorkflowRun } from '../run/run.js';
import { insideStep } from './inside-step.js';
import type { Playback } from './playback.js';
import type { Records } from './records.js';

/** How long a function that awaits something other than `flow` is given to go on, at least. */
const PATIENCE = 1000;

/** An undo is a closure of the function, so it is found by playing the function back as far as its step. */
export class UndoFinder {
  private hasGivenUp = false;

  constructor(
    private readonly run: WorkflowRun,
    private readonly records: Records,
    private readonly playback: Playback,
    private readonly hasEverStarted: (name: string) => boolean,
  ) {}

  async find(name: string): Promise<{ type: string; undo: Undo } | undefined> {
    while (!this.playback.asked.has(name) && !this.hasGivenUp) this.hasGivenUp = !(await this.advance());
    const { type, undo } = this.playback.asked.get(name)?.request ?? {};
    const record = this.records.get(name);
    if (!type || !undo || (record && record.type !== type)) return undefined;
    const result = record?.result ?? '';
    const run: Undo['run'] = (ctx) =>
      insideStep(this.run, `the undo of "${name}"`, () => undo.run(ctx, decode(result)));
    return { type, undo: { policy: undo.policy, run } };
  }

  /** Returns whether the function may have got further. */
  private async advance(): Promise<boolean> {
    const { playback } = this;
    if (!playback.hasNews && !this.passNewSteps()) {
      const news = new Promise<void>((resolve) => (playback.onNews = resolve));
      if (!(await settlesWithin(news, Math.max(this.run.header.patience ?? 0, PATIENCE)))) return false;
    }
    await playback.catchUp();
    return true;
  }

  /** A deploy may have put new steps ahead of the old. They must not run now, so each gives a stand-in. */
  private passNewSteps(): boolean {
    if (this.playback.outcome) return false;
    const added = this.playback.unsettled
      .splice(0)
      .filter(({ request, record }) => !record && !this.hasEverStarted(request.name));
    for (const { request, answer } of added)
      answer.resolve(request.type === 'sleep' ? undefined : standIn(request.name));
    return added.length > 0;
  }
}

/** It throws at any use, since an undo that took `undefined` for an id could do harm. */
function standIn(name: string): unknown {
  const refuse = () => {
    throw new DroverError('INCOMPATIBLE', `"${name}" is newer than this run, and has no result to undo with.`);
  };
  const get = (_: object, key: PropertyKey) => (key === 'then' ? undefined : refuse());
  return new Proxy({}, { get, has: refuse, ownKeys: refuse, getPrototypeOf: refuse });
}
