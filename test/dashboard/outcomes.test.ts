import { once } from 'node:events';
import { createSingleton, defineQueue, defineSharedLimit, defineTask, PermanentError } from 'drovermq';
import { describe, expect, onTestFinished, test } from 'vitest';
import { CHROMIUM } from './chromium.js';
import { textOf, useStage } from './stage.js';

const mail = defineQueue({ name: 'mail', concurrency: 20 });
const send = defineTask({ name: 'send', queue: mail, run: () => {} });

describe.skipIf(!CHROMIUM)('what the dashboard says and sends', () => {
  const stage = useStage();

  test('a shared limit shows its hold and who waits for it, and is changed, paused and let go', async () => {
    const { open, press, dialog, outcomes, row, producer, startWorker, stateOf } = await stage();
    const sharedLimit = defineSharedLimit({ name: 'stripe', concurrency: 1 });
    const charge = defineTask({
      name: 'charge',
      queue: 'billing',
      sharedLimit,
      run: (isRefused: boolean, ctx) => isRefused && ctx.snooze('1h', { hold: 'sharedLimit' }),
    });
    await startWorker({ tasks: [charge] });
    const [, waiting] = await producer.enqueueMany(charge, [true, false]);
    await open('shared-limits');
    await textOf(row('stripe')).toMatch(/held ends in .* billing \(1\) 1 at once/);
    await press('Limits of stripe');
    await dialog.getByLabel('Concurrency').fill('3');
    await press('Save');
    await textOf(outcomes).toContain('But nothing will start while a handler holds it');
    await press('Pause stripe');
    await textOf(row('stripe')).toMatch(/paused.*3 at once/);
    await press('End hold on stripe');
    await textOf(outcomes).toContain('Ended the hold on stripe. But nothing will start while it is paused.');
    await press('Resume stripe');
    await stateOf(waiting!).toBe('completed');
  });

  test("a fan-out's page follows its progress, pages its children and retries those that failed", async () => {
    const { page, open, press, dialog, outcomes, card, row, producer, startWorker } = await stage();
    const bad = new Set([3, 52]);
    const resize = defineTask({
      name: 'resize',
      run: (n: number) => (bad.has(n) ? Promise.reject(new PermanentError(`<b>${n}</b> is no image`)) : { width: n }),
    });
    const id = await producer.fanOut(resize, Array(55).keys());
    await open('tasks?state=suspended');
    await textOf(row('fan-out')).toContain('0 / 55');
    await row('fan-out').getByRole('link').first().click();
    await textOf(card('Children').getByRole('row').nth(1)).toContain('resize default waiting');
    await textOf(page.locator('main > .heading button')).toBe('Cancel Delete');

    await startWorker({ tasks: [resize] });
    await textOf(card('Progress')).toContain('55 / 55 2 failed');
    await textOf(row('is no image')).toContain('PermanentError: <b>3</b> is no image');
    await press('Next page');
    await textOf(card('Children').getByRole('row').nth(1)).toMatch(/^50 .* completed {"width":50}/);
    await press('failed 2');
    bad.clear();
    await press('Retry child 3');
    await textOf(card('Progress')).toContain('55 / 55 1 failed');
    await press('Retry failed');
    await textOf(dialog).toContain(`Parent ${id}`);
    await press('Retry tasks');
    await textOf(outcomes).toContain('Retried 1 task');
    await press('completed 55');

    await row('{"width":7}').getByRole('link').click();
    await textOf(card('Summary')).toMatch(/Fan-out \S+ Index 7/);
    await card('Summary').getByTitle(id).click();
    await textOf(card('Counts when it settled')).toContain('"failed": 2');
  });

  test("a fan-out's children that have not ended are kept up to date", async () => {
    const { open, press, card, row, producer } = await stage();
    const ids: string[] = [];
    await producer.fanOut(send, [undefined, undefined], { onBatch: (batch) => ids.push(...batch) });
    await open('tasks?state=suspended');
    await row('fan-out').getByRole('link').first().click();
    await press('not ended 2');
    const waiting = expect.poll(() => card('Children').getByText('waiting').count());
    await waiting.toBe(2);
    await producer.dequeue(ids[0]!);
    await waiting.toBe(1);
  });

  test("Limits sends only the fields that were edited, so a colleague's changes stand", async () => {
    const { page, open, press, dialog, outcomes, admin } = await stage();
    await admin.queues.create({ name: 'mail', rateLimit: { max: 10, per: '1s' }, keep: { failed: { count: 5 } } });
    await open('queues');
    await press('Limits of mail');
    expect(await dialog.getByLabel('Completed tasks kept').inputValue()).toBe('');
    await admin.queues.update('mail', {
      concurrency: 3,
      rateLimit: { max: 50, per: '1s' },
      keep: { failed: { count: 9 } },
    });

    await dialog.getByLabel('Per', { exact: true }).fill('1m');
    await dialog.getByLabel('Failed kept for').fill('2d');
    const saving = page.waitForRequest((request) => request.method() === 'PATCH');
    await press('Save');
    expect((await saving).postDataJSON()).toEqual({
      rateLimit: { max: 50, per: '1m' },
      keep: { failed: { age: '2d' } },
    });
    await textOf(outcomes).toContain('Saved');
    expect(await admin.queues.get('mail')).toMatchObject({ concurrency: 3, keep: { failed: { count: 9 } } });

    await press('Limits of mail');
    await dialog.getByLabel('Failed kept for').fill('');
    await press('Save');
    await textOf(dialog.getByRole('alert')).toContain('Empty all three');
    await dialog.getByLabel('Failed tasks kept').fill('');
    await press('Save');
    await expect.poll(async () => (await admin.queues.get('mail'))?.overridden).toEqual(['concurrency', 'rateLimit']);
  });

  test('Limits shows and sets the bytes that are kept, and saving another field leaves them', async () => {
    const { open, press, dialog, admin } = await stage();
    await admin.queues.create({ name: 'mail', keep: { completed: { bytes: 500_000_000 } } });
    await open('queues');
    await press('Limits of mail');
    expect(await dialog.getByLabel('Completed MiB').inputValue()).toBe('476.837158');
    await dialog.getByLabel('Completed tasks kept').fill('7');
    await dialog.getByLabel('Failed MiB').fill('0.5');
    await press('Save');
    await expect
      .poll(async () => (await admin.queues.get('mail'))?.keep)
      .toMatchObject({ completed: { count: 7, bytes: 500_000_000 }, failed: { bytes: 2 ** 19 } });
  });

  test('"Only pid" holds for no later process of the name, and the dialog reopens on it', async () => {
    const { open, press, dialog, row, admin, startWorker } = await stage();
    const worker = await startWorker({ tasks: [send], name: 'host-a' });
    await open('nodes');
    await press('Concurrency of host-a');
    await dialog.getByRole('spinbutton').fill('0');
    await dialog.getByLabel('Only pid').check();
    await press('Save');
    await textOf(row('host-a')).toContain('draining');
    await press('Concurrency of host-a');
    expect(await dialog.getByLabel('Only pid').isChecked()).toBe(true);

    await worker.stop();
    await startWorker({ tasks: [send], name: 'host-a' });
    expect(await admin.nodes.list()).toMatchObject([{ concurrency: 5, overridden: false }]);
  });

  test('a resume, a run and a retry say what still holds the tasks back', async () => {
    const { page, open, press, row, outcomes, admin, producer, startWorker } = await stage();
    await admin.queues.create({ name: 'mail', concurrency: 0 });
    await admin.queues.pause('mail');
    await startWorker({ tasks: [send], name: 'host-a' });
    await open('queues');
    await textOf(row('mail')).toContain('paused concurrency 0');
    await press('Resume mail');
    await textOf(outcomes).toContain(
      'Resumed mail. But nothing will start while the queue mail has a concurrency of 0.',
    );

    await admin.nodes.update('host-a', { concurrency: 0 });
    await admin.queues.update('mail', { concurrency: null });
    const id = await producer.enqueueIn('1h', send, undefined);
    await open(`tasks/${id}`);
    await press('Run now');
    await textOf(outcomes).toContain('Every node that serves mail is drained');

    await Promise.all([producer.dequeue(id), admin.queues.pause('mail')]);
    await admin.nodes.update('host-a', { concurrency: null });
    await page.reload();
    await press('Retry');
    await textOf(outcomes).toContain('Retried the task. But nothing will start while the queue mail is paused.');
  });

  test('a key that is resumed says that its queue is paused', async () => {
    const { open, press, outcomes, admin, producer } = await stage();
    await producer.enqueue(defineTask({ name: 'sync', queue: mail, key: { of: () => 'acme' }, run() {} }), undefined);
    await admin.keys.pause({ queue: 'mail', group: 'sync', key: 'acme' });
    await admin.queues.pause('mail');
    await open('queues/mail');
    await press('Resume acme');
    await textOf(outcomes).toContain('But nothing will start while the queue mail is paused.');
  });

  test('removing a schedule says how many tasks it will cancel, and how many it did', async () => {
    const { open, press, dialog, outcomes, admin, producer } = await stage();
    const id = await producer.enqueueEvery('1h', send, undefined, { name: 'digest' });
    await admin.schedules.runNow(id);
    await admin.schedules.runNow(id);
    await open('schedules');
    await press('Remove digest');
    await textOf(dialog).toContain('are cancelled: 2 tasks');
    await dialog.getByRole('button', { name: 'Remove' }).click();
    await textOf(outcomes).toContain('Removed digest. Cancelled 2 tasks');
  });

  test('pausing a singleton says that its run goes on, and shows the pause', async () => {
    const { open, press, row, outcomes, redis } = await stage();
    const report = createSingleton({ ...redis.options, name: 'report' }, (lease) => once(lease.signal, 'abort'));
    onTestFinished(() => report.stop());
    await report.start();
    await open('singletons');
    await textOf(row('report')).toContain('running');
    await press('Pause report');
    await textOf(outcomes).toContain('The run in progress goes on');
    await textOf(row('report')).toContain('running paused');
  });

  test("a task shows an error's inner errors, and the cause of an earlier attempt", async () => {
    const { open, card, producer, startWorker, stateOf } = await stage();
    const connect = defineTask({
      name: 'connect',
      attempts: 3,
      backoff: 1,
      run(_: null, { attempt }) {
        if (attempt === 2) throw new Error('no session', { cause: new Error('token expired') });
        throw new AggregateError([
          Object.assign(new Error('refused'), { code: 'ECONNREFUSED' }),
          new Error('no route'),
        ]);
      },
    });
    await startWorker({ tasks: [connect] });
    const id = await producer.enqueue(connect, null);
    await stateOf(id).toBe('failed');
    await open(`tasks/${id}`);
    await textOf(card('Attempts that went wrong')).toMatch(
      /Inner error 1: Error \[ECONNREFUSED\]: refused Inner error 2: Error: no route Attempt 2 .* Caused by Error: token expired/,
    );
  });
});
