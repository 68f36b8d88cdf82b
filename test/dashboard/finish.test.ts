import { once } from 'node:events';
import { Queue } from 'bullmq5';
import {
  createSingleton,
  defineQueue,
  defineSharedLimit,
  defineTask,
  PermanentError,
  type QueueReport,
} from 'drovermq';
import type { Route } from 'playwright-core';
import { describe, expect, onTestFinished, test } from 'vitest';
import { closeAfterTest } from '../bullmq/stock.js';
import { CHROMIUM } from './chromium.js';
import { faultsOfLayout, LAPTOP } from './faults-of-layout.js';
import { textOf, useStage } from './stage.js';

const idle = defineTask({ name: 'idle', run() {} });

/** The server's answer, with more tasks than a test has the time to enqueue. */
async function withLongCounts(route: Route): Promise<void> {
  const report = (await (await fetch(route.request().url())).json()) as { items: QueueReport[] };
  const long = { waiting: 1_234_567, running: 1000, scheduled: 999_999, retrying: 999_999, failed: 7_654_321 };
  const items = report.items.map((queue) => ({
    ...queue,
    counts: { ...queue.counts, ...long },
    oldestWaitingAge: 3_599_000,
  }));
  await route.fulfill({ json: { ...report, items } });
}

describe.skipIf(!CHROMIUM)('the dashboard, from end to end', () => {
  const stage = useStage();

  test.each([
    ['ordinary names and long counts', (kind: string) => `billing-reconciliation-${kind}`, true],
    ['the longest names', (kind: string, length = 128) => kind.padStart(length, 'W'), false],
  ])('fits a laptop with %s', async (_, named: (kind: string, length?: number) => string, hasLongCounts) => {
    const { page, open, press, row, card, dialog, redis, admin, producer, startWorker, countsOf } = await stage({
      browser: LAPTOP,
    });
    const queue = defineQueue({ name: named('queue'), concurrency: 1000, rateLimit: { max: 10_000, per: '90s' } });
    const key = named('key', 1024);
    const task = defineTask({
      name: named('task'),
      queue,
      key: { of: () => key },
      sharedLimit: defineSharedLimit({ name: named('limit'), concurrency: 1000 }),
      run: ({ fails }: { fails: boolean; note: string }, ctx) =>
        fails ? Promise.reject(new PermanentError(named('error'))) : ctx.snooze('1h', { hold: 'queue' }),
    });
    await startWorker({ name: named('node'), tasks: [task] });
    const input = { fails: true, note: named('input') };
    const failed = await producer.enqueue(task, input);
    await countsOf(queue.name).toMatchObject({ failed: 1 });
    await producer.enqueue(task, { ...input, fails: false });
    await countsOf(queue.name).toMatchObject({ scheduled: 1 });
    await producer.enqueueMany(task, [input, input]);
    const schedule = await producer.enqueueEvery('1h', task, input, { name: named('schedule') });
    await admin.queues.update(queue.name, { concurrency: 0 });
    await admin.keys.pause({ queue: queue.name, group: task.name, key });
    const singleton = createSingleton({ ...redis.options, name: named('singleton'), interval: '1h' }, () =>
      Promise.reject(new Error(named('error'))),
    );
    onTestFinished(() => singleton.stop());
    await Promise.all([new Promise((resolve) => singleton.on('run:failed', resolve)), singleton.start()]);

    const faults: Record<string, string[]> = {};
    async function look(place: string): Promise<void> {
      await textOf(page.getByRole('main')).not.toMatch(/Loading .*…/);
      const found = await faultsOfLayout(page);
      if (found.length > 0) faults[place] = found;
    }

    if (hasLongCounts) await page.route('**/api/v1/queues', withLongCounts);
    await open('queues');
    await press(`Pause ${queue.name}`);
    await textOf(row('queue')).toContain('paused');
    if (hasLongCounts) await textOf(row('queue')).toContain('1.23M');
    await open();
    await textOf(card('Behind')).toContain('It is paused');
    for (const section of await page.getByRole('navigation', { name: 'Sections' }).getByRole('link').all()) {
      await section.click();
      await section.and(page.locator('[aria-current]')).waitFor();
      await look((await section.getAttribute('href'))!);
    }
    await open(`schedules/${schedule}`);
    await page.getByRole('heading', { name: 'Recent runs' }).waitFor();
    await look('a schedule');
    await open(`tasks/${failed}`);
    await page.getByRole('heading', { name: 'Attempts that went wrong' }).waitFor();
    await look('a task');
    await open(`queues/${queue.name}`);
    await page.getByRole('table', { name: 'Keys' }).waitFor();
    await look('a queue');
    for (const [button, place] of [
      [`Limits of ${key}`, "a key's limits"],
      ['Delete', 'deleting a queue'],
    ] as const) {
      await page
        .getByRole('button', { name: button.slice(0, 200) })
        .last()
        .click();
      await dialog.waitFor();
      await look(place);
      await page.keyboard.press('Escape');
    }
    await page.unrouteAll({ behavior: 'ignoreErrors' });
    expect(faults).toEqual({});
  });

  test.each(['sharded and mounted under a path', 'adopted'])('steers a queue and its tasks, %s', async (kind) => {
    const { page, press, row, card, dialog, outcomes, redis, admin, producer, startWorker, countsOf, ...ways } =
      await stage({
        browser: LAPTOP,
        server: { requireToken: false },
      });
    const bullmq = { prefix: `${redis.namespace}-bull`, name: 'legacy' };
    const queue = defineQueue({
      name: 'team/mail',
      ...(kind === 'adopted' ? { bullmq } : { shards: 4 }),
    });
    let isBroken = true;
    const send = defineTask({
      name: 'send',
      queue,
      run: (_: { n: number }) => (isBroken ? Promise.reject(new PermanentError('no route')) : 'sent'),
    });
    const stock =
      kind === 'adopted' &&
      closeAfterTest(
        new Queue('legacy', { connection: { host: '127.0.0.1', port: redis.server.port }, prefix: bullmq.prefix }),
      );
    const enqueueEight = (batch: string) =>
      Promise.all(
        [...Array(8).keys()].map((n) =>
          stock
            ? stock.add('send', { n }, { jobId: `${batch}/#?% ${n}`.padEnd(200, 'x') })
            : producer.enqueue(send, { n }),
        ),
      );
    const visit = (name: string) =>
      page.getByRole('navigation', { name: 'Sections' }).getByRole('link', { name }).click();
    const visitQueue = () => visit('Queues').then(() => row('team/mail').getByRole('link').first().click());

    await startWorker({ name: 'host-a', tasks: [send] });
    await enqueueEight('first');
    await countsOf(queue.name).toMatchObject({ failed: 8 });
    isBroken = false;
    await (kind === 'adopted' ? ways.open : ways.openMounted)('failures');
    await textOf(row('no route')).toMatch(/^8 /);
    expect(await faultsOfLayout(page)).toEqual([]);
    await row('no route').getByRole('link').last().click();
    await press('Retry');
    await textOf(card('Result')).toContain('sent');
    await visit('Failures');
    await row('no route').getByRole('button', { name: 'Retry all' }).click();
    await press('Retry tasks');
    await textOf(outcomes).toContain('Retried 7 tasks.');
    await countsOf(queue.name).toMatchObject({ completed: 8 });

    await visitQueue();
    await press('Limits of team/mail');
    await dialog.getByLabel('Concurrency').fill('6');
    await dialog.getByLabel('Rate limit').fill('50');
    await press('Save');
    await textOf(card('Settings')).toMatch(/Concurrency 6 set Rate limit 50 per 1s set/);
    await press('Pause team/mail');
    await textOf(outcomes).toContain('Paused team/mail.');
    await enqueueEight('second');
    await page.getByRole('link', { name: /^waiting 8/i }).click();
    await textOf(card('Results')).toContain('8 tasks');
    expect(await faultsOfLayout(page)).toEqual([]);
    await row('{"n":3}').getByRole('link').first().click();
    await press('Cancel');
    await press('Cancel task');
    await textOf(outcomes).toContain('Cancelled the task.');

    await visitQueue();
    await press('Drain');
    await dialog.getByRole('button', { name: 'Drain' }).click();
    await textOf(outcomes).toContain('Deleted 7 tasks.');
    await press('Delete');
    await textOf(dialog).toMatch(/It will return, empty .* because host-a still serves it/);
    expect((await dialog.innerText()).includes("It adopts BullMQ's queue")).toBe(kind === 'adopted');
    await dialog.getByRole('button', { name: 'Delete' }).click();
    await textOf(outcomes).toContain('Deleted team/mail. It will return');
    await expect
      .poll(() => admin.queues.get(queue.name))
      .toMatchObject({ paused: false, overridden: [], counts: { completed: 0 } });
    await enqueueEight('third');
    await countsOf(queue.name).toMatchObject({ completed: 8 });
  });

  test("shows a singleton's node and a run that was asked for, and offers nothing for the scheduler", async () => {
    const { page, open, press, row, outcomes, redis, startWorker } = await stage();
    await startWorker({ name: 'host-a', tasks: [idle] });
    const report = createSingleton({ ...redis.options, name: 'report' }, (lease) => once(lease.signal, 'abort'));
    onTestFinished(() => report.stop());
    await report.start();
    await open('singletons');
    await textOf(row('drover.scheduler')).toContain('running host-a');
    expect(await row('drover.scheduler').getByRole('button').count()).toBe(0);
    await textOf(row('report')).toContain('running');
    await press('Run now report');
    await textOf(row('report')).toContain('asked for');
    await press('Pause report');
    await textOf(outcomes).toContain('The run that was asked for is withdrawn.');
    await textOf(row('report')).not.toContain('asked for');

    await row('report').getByRole('link', { name: 'host-a' }).click();
    await page.getByRole('link', { name: 'Show all nodes' }).waitFor();
    await textOf(page.getByRole('table', { name: 'Nodes' })).toContain('host-a');
  });

  test('says why a form set nothing, and why a retry changed nothing', async () => {
    const { page, open, press, dialog, outcomes, admin, producer, startWorker } = await stage();
    await startWorker({ name: 'host-a', tasks: [idle] });
    await admin.queues.pause('default');
    await open('queues');
    await press('Limits of default');
    await dialog.getByLabel('Per', { exact: true }).fill('1m');
    await press('Save');
    await textOf(dialog.getByRole('alert')).toContain('Give the rate limit as well as its window.');
    await admin.queues.update('default', { rateLimit: { max: 5, per: '60s' } });
    await dialog.getByLabel('Rate limit').fill('5');
    await press('Save');
    await textOf(outcomes).toBe('Nothing was changed, since those limits were set already.');

    await open('nodes');
    await page.getByRole('button', { name: 'Concurrency of host-a' }).press('Enter');
    await dialog.getByLabel('Only pid').check();
    await press('Save');
    await textOf(dialog.getByRole('alert')).toContain('Give a concurrency.');

    const unique = { key: 'once' };
    await producer.dequeue(await producer.enqueue(idle, undefined, { unique }));
    await producer.enqueue(idle, undefined, { unique });
    await open('tasks?state=cancelled');
    await press('Retry all');
    await press('Retry tasks');
    await textOf(outcomes).toMatch(/^Retried 0 tasks\. 1 task was left: [^.]* another holds its unique key\. Nothing/);
  });

  test('ends a dialog with its view and with its sign-in, and tells of an outage once', async () => {
    const { page, open, press, dialog, outcomes, card, admin } = await stage();
    await admin.queues.create('mail');
    async function signIn(name: string): Promise<void> {
      await page.getByLabel('Token').fill((await admin.tokens.create({ name, role: 'admin' })).token);
      await press('Sign in');
    }
    const ask = () => page.getByRole('button', { name: 'Delete' }).press('Enter');
    await admin.tokens.create({ name: 'spare', role: 'viewer' });
    await open('queues');
    await signIn('ada');
    await page.getByRole('link', { name: 'mail', exact: true }).click();
    await ask();
    await dialog.waitFor();
    await page.goBack();
    await dialog.waitFor({ state: 'detached' });

    await page.goForward();
    const slowCount = new Promise<Route>((resolve) => void page.route('**/tasks/count*', resolve, { times: 1 }));
    await ask();
    const count = await slowCount;
    await page.goBack();
    await page.getByRole('button', { name: 'New queue' }).waitFor();
    await count.continue();
    await textOf(outcomes).toContain('"Delete mail?" was not asked');

    await page.goForward();
    await ask();
    await dialog.waitFor();
    await admin.tokens.revoke('ada');
    await signIn('bo');
    await textOf(card('Largest keys')).toContain('No key');
    expect([await dialog.count(), await outcomes.innerText()]).toEqual([0, '']);

    await page.route('**/api/v1/**', (route) => route.abort());
    await page.getByRole('button', { name: 'Pause mail' }).press('Enter');
    await textOf(page.getByRole('status', { name: 'Connection' })).toBe('offline');
    await page.waitForEvent('requestfailed', (request) => request.url().endsWith('/keys'));
    await textOf(page.getByRole('alert')).toBe('What you see is out of date. The server does not answer. Try again');
  });
});
