import { defineTask, defineWorkflow } from 'drovermq';
import { expect, test } from 'vitest';
import { useFleet } from '../support/fleet.js';

const fleet = useFleet(['--client-query-buffer-limit', '2mb', '--proto-max-bulk-len', '2mb']);
const range = (length: number) => Array.from({ length }, (_, index) => index);

test('children inherit a large meta, of which one commit could not hold a copy for each', async () => {
  const measure = defineTask({ name: 'measure', run: (_: unknown, ctx) => String(ctx.meta.note).length });
  const wide = defineWorkflow({
    name: 'wide',
    data: () => ({ lengths: [] as number[] }),
    steps: (w) => [
      w.iterate(
        'all',
        () => range(100),
        [w.call('measure', measure, undefined, { onResult: (ctx, length) => ctx.data.lengths.push(length) })],
        { concurrency: 100 },
      ),
    ],
  });
  const producer = fleet.producer();
  await fleet.worker({ tasks: [wide, measure] });
  const id = await producer.enqueue(wide, undefined, { meta: { note: 'x'.repeat(60_000) } });
  expect((await producer.result(id)).lengths).toEqual(range(100).map(() => 60_000));
});
