import { defineQueue, defineTask, PermanentError } from 'drovermq';
import { describe, expect, test } from 'vitest';
import { CHROMIUM } from './chromium.js';
import { textOf, useStage } from './stage.js';

const send = defineTask({
  name: 'send',
  queue: defineQueue({ name: 'mail' }),
  async run({ to }: { to: string; at?: Date; id?: bigint }, ctx) {
    if (to === 'Ada Lovelace') return;
    if (to === 'Aad') await ctx.log('looking her up');
    throw new PermanentError('No such user.');
  },
});

describe.skipIf(!CHROMIUM)('mending in the dashboard', () => {
  const stage = useStage();

  test('finds a task by its short id, edits its input, and finds it again by what was mended', async () => {
    const { page, open, press, card, dialog, admin, producer, startWorker, stateOf } = await stage();
    await startWorker({ tasks: [send] });
    const input = { to: 'Aad', at: new Date(5), id: 2n ** 63n + 1n };
    const id = await producer.enqueue(send, input, { meta: { user: 7 } });
    await stateOf(id).toBe('failed');

    await open('tasks');
    await page.getByLabel('Id', { exact: true }).fill(id.slice(0, 8));
    await press('Search');
    await page.waitForURL(`**/tasks/${id}`);
    await textOf(card('Logs')).toMatch(/\dZ attempt 1 looking her up/);
    await press('Edit input');
    const editor = dialog.getByRole('textbox');
    const text = await editor.inputValue();
    await editor.fill(`${text},`);
    await press('Retry with this input');
    await textOf(dialog).toContain('not valid JSON');
    await editor.fill(text.replace('Aad', 'Ada Lovelace'));
    await press('Retry with this input');
    await stateOf(id).toBe('completed');
    expect((await admin.tasks.get(id))?.input).toEqual({ ...input, to: 'Ada Lovelace' });
    await textOf(card('Attempts that went wrong')).toContain('It was: { "to": "Aad"');

    await open('tasks?input=to="Ada Lovelace"&meta=user="7"&pastError=no such');
    await textOf(card('Results')).toContain(id.slice(0, 8));
  });

  test('groups failures past the latest 2,000', async () => {
    const { open, press, row, producer, startWorker, countsOf } = await stage();
    await producer.enqueueMany(
      send,
      Array.from({ length: 2010 }, () => ({ to: 'nobody' })),
    );
    await startWorker({ tasks: [send], concurrency: 200 });
    await countsOf('mail').toMatchObject({ failed: 2010 });
    await open('failures');
    await textOf(row('No such user')).toMatch(/^2,000 /);
    await press('Go further back');
    await textOf(row('No such user')).toMatch(/^2,010 /);
  });
});
