import { defineQueue, defineTask, defineWorkflow, PermanentError, type Task } from 'drovermq';
import { z } from 'zod';

export const FORMS = ['nodes', 'function'] as const;

const queue = defineQueue({ name: 'press', shards: 2 });
const signals = { approval: z.object({ by: z.string() }) };

/** The same workflows in either form. What is in `broken` fails, and `done` lists what has run. */
export function workflowsOf(form: (typeof FORMS)[number], ...brokenAtFirst: string[]) {
  const broken = new Set(brokenAtFirst);
  const done: string[] = [];
  const act = (name: string) => () => {
    done.push(name);
    if (broken.has(name)) throw new PermanentError(`No ${name} today`);
    return `${name} ${done.length}`;
  };
  const mail = defineTask({ name: 'mail', queue: 'mail', run: act('mail') });
  const either = (nodes: Task<void, unknown>, asFunction: Task<void, unknown>) =>
    form === 'nodes' ? nodes : asFunction;

  /** It can go on at `upload`, which is the only step with an undo. */
  const publish = either(
    defineWorkflow({
      name: 'publish',
      queue,
      signals,
      data: () => ({ draft: '' }),
      steps: (w) => [
        w.step('draft', (ctx) => (ctx.data.draft = act('draft')())),
        w.waitFor('approval', { timeout: '3d' }),
        w.step('upload', act('upload'), { undo: act('remove') }),
      ],
    }),
    defineWorkflow({
      name: 'publish',
      queue,
      signals,
      async run(_: void, flow) {
        await flow.step('draft', act('draft'));
        await flow.waitFor('approval', { timeout: '3d' });
        await flow.step('upload', act('upload'), { undo: act('remove') });
      },
    }),
  );

  /** It cannot go on at `ship`, because `charge` is undone by then. */
  const order = either(
    defineWorkflow({
      name: 'order',
      queue,
      steps: (w) => [w.step('charge', act('charge'), { undo: act('refund') }), w.step('ship', act('ship'))],
    }),
    defineWorkflow({
      name: 'order',
      queue,
      async run(_: void, flow) {
        await flow.step('charge', act('charge'), { undo: act('refund') });
        await flow.step('ship', act('ship'));
      },
    }),
  );

  const announce = either(
    defineWorkflow({ name: 'announce', queue, steps: (w) => [w.call('tell', mail)] }),
    defineWorkflow({ name: 'announce', queue, run: (_: void, flow) => flow.call('tell', mail, undefined) }),
  );

  const invoice = defineWorkflow({
    name: 'invoice',
    queue,
    steps: (w) => [w.step('bill', act('bill')), w.step('file', act('file'))],
  });
  /** It fails when its child does, at `file`. */
  const close = either(
    defineWorkflow({ name: 'close', queue, steps: (w) => [w.call('invoice', invoice)] }),
    defineWorkflow({ name: 'close', queue, run: (_: void, flow) => flow.call('invoice', invoice, undefined) }),
  );

  /** After `ship`, more undos are traced than a trace keeps. */
  const seats = Array.from({ length: 520 }, (_, n) => n);
  const long = either(
    defineWorkflow({
      name: 'long',
      queue,
      steps: (w) => [
        w.iterate('seats', () => seats, [w.step('hold', () => {}, { undo() {} })]),
        w.step('ship', act('ship'), { undo: act('recall') }),
      ],
    }),
    defineWorkflow({
      name: 'long',
      queue,
      async run(_: void, flow) {
        for (const n of seats) await flow.step(`hold ${n}`, () => {}, { undo() {} });
        await flow.step('ship', act('ship'), { undo: act('recall') });
      },
    }),
  );

  const tasks = [publish, order, announce, invoice, close, long, mail];
  return { broken, done, publish, order, announce, close, long, mail, tasks };
}
