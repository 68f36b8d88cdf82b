import { defineTask, defineWorkflow, PermanentError } from 'drovermq';
import { describe, expect, test } from 'vitest';
import { CHROMIUM } from './chromium.js';
import { textOf, useStage } from './stage.js';

const call = defineTask({
  name: 'call',
  run(message: string) {
    throw new PermanentError(message);
  },
});

/** A workflow that charges and then fails. The refund fails too if its input says so. */
function defineOrder() {
  const charges: string[] = [];
  const order = defineWorkflow<string>({
    name: 'order',
    version: 1,
    steps: (w) => [
      w.step('charge', ({ input }) => void charges.push(input), {
        undo({ input }) {
          if (input === 'unpaid') throw new PermanentError('the bank is closed');
        },
      }),
      w.step('ship', () => {
        throw new PermanentError('out of stock');
      }),
    ],
  });
  return { order, charges };
}

describe.skipIf(!CHROMIUM)("the dashboard's changes to many tasks and to workflow runs", () => {
  const stage = useStage();

  test('wait for the search when the filter has been edited', async () => {
    const { page, open, press, dialog, producer } = await stage();
    await producer.enqueue(call, 'a');
    await producer.enqueueMany('drop', [1, 2], { queue: 'default' });
    await open('tasks?state=waiting');
    const deleteAll = page.getByRole('button', { name: 'Delete all' });
    await deleteAll.waitFor();
    await page.getByLabel('Task name').fill('drop');
    await expect.poll(() => deleteAll.isDisabled()).toBe(true);
    await deleteAll.click({ force: true });

    await press('Search');
    await press('Delete all');
    await textOf(dialog).toMatch(/^Delete 2 waiting tasks\?.* Task name drop/);
  });

  test('take only what was counted, in a delete and in a drain', async () => {
    const { open, press, dialog, outcomes, producer, countsOf } = await stage();
    const [first] = await producer.enqueueMany(call, ['a', 'b', 'c']);
    await open('tasks?state=waiting');
    await press('Delete all');
    await textOf(dialog).toContain('Delete 3 waiting tasks?');
    await producer.enqueueMany(call, ['d', 'e']);
    await producer.dequeue(first!);
    await press('Delete tasks');
    await textOf(outcomes).toContain('Deleted 2 tasks. 1 of those counted had moved on');
    await countsOf('default').toMatchObject({ waiting: 2, cancelled: 1 });

    await open('queues/default');
    await press('Drain');
    await textOf(dialog).toContain('the 2 tasks');
    await producer.enqueue(call, 'f');
    await dialog.getByRole('button', { name: 'Drain' }).click();
    await countsOf('default').toMatchObject({ waiting: 1 });
  });

  test('count to the end before they ask', async () => {
    const { page, open, press, dialog, producer } = await stage();
    await producer.enqueue(call, 'a');
    // A real count takes seconds to need a second step.
    await page.route('**/tasks/bulk', (route) => {
      const isFirst = !(route.request().postDataJSON() as { cursor?: string }).cursor;
      return route.fulfill({ json: { matched: 700, changed: 0, selection: 's', cursor: isFirst ? 'c' : undefined } });
    });
    await open('tasks?state=waiting');
    await press('Delete all');
    await textOf(dialog).toContain('Delete 1,400 waiting tasks?');
  });

  test("show a failure group's pattern, and take that group alone", async () => {
    const { open, press, dialog, row, admin, producer, startWorker, countsOf } = await stage();
    await startWorker({ tasks: [call] });
    await producer.enqueueMany(call, [
      'Status 503',
      'Status 503',
      'Status 429',
      'Order 1017 is gone',
      'Order 2291 is gone',
    ]);
    await countsOf('default').toMatchObject({ failed: 5 });
    await open('failures');
    await textOf(row('is gone')).toMatch(/^2 PermanentError: Order <\w+> is gone/);
    await row('Status 503').getByRole('button', { name: 'Delete all' }).click();
    await textOf(dialog).toMatch(/^Delete 2 failed tasks\?.*Status 503/);
    await press('Delete tasks');
    await countsOf('default').toMatchObject({ failed: 3 });
    expect(await admin.tasks.count({ error: '429' })).toBe(1);
  });

  test('mark a run that needs attention, and leave it unless it is asked for', async () => {
    const { page, open, press, dialog, row, outcomes, producer, startWorker, countsOf } = await stage();
    const { order } = defineOrder();
    await startWorker({ tasks: [order] });
    await producer.enqueueMany(order, ['unpaid', 'refunded']);
    await countsOf('default').toMatchObject({ failed: 2 });
    await open('failures');
    await textOf(row('needs attention')).toMatch(/^1 /);
    await open('queues/default');
    await press('Delete');
    await textOf(dialog).toContain('1 run in need of attention');

    await open('tasks?state=failed');
    await textOf(row('needs attention')).toContain('unpaid');
    await press('Delete all');
    await textOf(dialog).toMatch(/^Delete 1 failed task\?.*1 run needs attention, and is left/);
    await press('Delete tasks');
    await textOf(outcomes).toContain('Deleted 1 task. 1 run needs attention');

    await page.getByLabel('Needs attention').check();
    await press('Search');
    await press('Delete all');
    await textOf(dialog).toContain('the only record of it goes');
    await press('Delete tasks');
    await countsOf('default').toMatchObject({ failed: 0 });
  });

  test('ask before a workflow run starts over, singly or in bulk', async () => {
    const { open, press, dialog, outcomes, admin, producer, startWorker, countsOf } = await stage();
    const { order, charges } = defineOrder();
    await startWorker({ tasks: [order] });
    const [unpaid, refunded] = await producer.enqueueMany(order, ['unpaid', 'refunded']);
    await countsOf('default').toMatchObject({ failed: 2 });
    await open('tasks?state=failed');
    await press('Retry all');
    await textOf(dialog).toContain('1 workflow run will start over. Every step runs again');

    await open(`tasks/${refunded}`);
    await press('Retry');
    await textOf(dialog).toContain('starts over from its first step');
    expect(charges).toHaveLength(2);
    await press('Retry task');
    await textOf(outcomes).toContain('It starts over.');
    await expect.poll(() => charges).toHaveLength(3);

    await open(`tasks/${unpaid}`);
    await textOf(dialog.page().getByRole('main')).toContain('This run needs attention');
    await press('Retry');
    await textOf(dialog).toMatch(/does not start over.*Not undone: charge/);
    await countsOf('default').toMatchObject({ failed: 2 });
    await admin.tasks.retry(unpaid!);
    await press('Retry task');
    await textOf(dialog.getByRole('alert')).toContain('has changed since it was shown');
  });
});
