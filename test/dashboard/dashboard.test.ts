import { once } from 'node:events';
import { createSingleton, defineQueue, defineSchedule, defineTask, defineWorkflow, PermanentError } from 'drovermq';
import type { Route } from 'playwright-core';
import { describe, expect, onTestFinished, test } from 'vitest';
import { startProxy } from '../support/proxy.js';
import { CHROMIUM } from './chromium.js';
import { textOf, useStage } from './stage.js';

const mail = defineQueue({ name: 'mail', concurrency: 20 });
const send = defineTask({ name: 'send', queue: mail, run: (input: object) => ({ sent: input }) });
const hang = defineTask({ name: 'hang', queue: mail, run: (_: null, { signal }) => once(signal, 'abort') });
const numbered = (count: number) => Array.from({ length: count }, (_, id) => ({ user: { id } }));

describe.skipIf(!CHROMIUM)('the dashboard', () => {
  const stage = useStage();

  describe('overview', () => {
    test('warns of an unserved queue, then charts its throughput and latency as a worker clears it', async () => {
      const { page, open, card, row, producer, startWorker } = await stage();
      await producer.enqueueMany(send, numbered(30));
      await open();
      await textOf(row('mail')).toMatch(/^mail unserved 30 /);
      await textOf(page.getByRole('list', { name: 'Queues that are behind' })).toContain('mail 30 waiting no-node');

      await startWorker({ tasks: [send] });
      await textOf(row('mail')).toMatch(/^mail 0 /);
      await textOf(card('Throughput')).toContain('Completed 30 Failed 0');
      await textOf(card('Latency')).toMatch(/Waited [\d.]+m?s Ran [\d.]+m?s/);
      expect(await page.getByRole('list', { name: 'Queues that are behind' }).count()).toBe(0);
    });

    test('leads with thirty queues that are behind, worst first, on the first screen, and says why of a task', async () => {
      const { page, open, producer } = await stage({ browser: { viewport: { width: 1280, height: 800 } } });
      const fill = (size: number) =>
        producer.enqueueMany(defineTask({ name: 'send', queue: `q${size}` }), numbered(size));
      const ids = await Promise.all(Array.from({ length: 30 }, (_, index) => fill(index + 1)));
      await open();
      const rows = page.getByRole('list', { name: 'Queues that are behind' }).getByRole('listitem');
      await textOf(rows).toMatch(
        /^q30 30 waiting no-node Tasks are waiting.* q1 1 waiting no-node[^q]*queue\. That holds up 1 task\.$/,
      );
      const { y, height } = (await rows.last().boundingBox())!;
      expect(y + height).toBeLessThanOrEqual(800);

      await open(`tasks/${ids[29]![7]}`);
      await textOf(page.getByRole('list', { name: 'Why it is not running' })).toMatch(
        /no-node.*behind 7 waiting tasks/,
      );
    });

    test('says of each view that it is empty, and of a bad link that it leads nowhere', async () => {
      const { page, open } = await stage();
      for (const [route, text] of Object.entries({
        '': 'There are no queues yet',
        tasks: 'No task matches',
        failures: 'No failed task is stored',
        nodes: 'No worker is running',
        schedules: 'There are no schedules',
        singletons: 'No singleton has run',
        'queues/%E0%A4': 'There is no such queue',
        'tasks/00000000-0000-8000-8000-000000000000': 'There is no task',
        'tasks?since=yesterday': 'Could not load the tasks',
        'tasks?taks=send': 'Could not load the tasks',
        nonsense: 'No such page',
      })) {
        await open(route);
        await textOf(page.getByRole('main')).toContain(text);
      }
    });

    test('says that it is loading, marks what it shows as old while Redis is away, and recovers', async () => {
      const { redis } = await stage();
      const proxy = await startProxy(redis.server.port);
      onTestFinished(() => proxy.close());
      const { page, open, row, admin } = await stage({ server: { redis: proxy.url, timeout: '1s' } });
      await admin.queues.create('mail');
      let answer = () => {};
      const answered = new Promise<void>((resolve) => (answer = resolve));
      await page.route('**/api/v1/queues', (route) => answered.then(() => route.continue()));
      await open();
      await textOf(page.getByRole('main')).toBe('Loading the fleet…');
      answer();
      await row('mail').waitFor();

      proxy.down();
      await textOf(page.getByRole('alert')).toContain('What you see is out of date.');
      await textOf(page.getByRole('status', { name: 'Connection' })).toBe('offline');
      expect(await row('mail').count()).toBe(1);
      proxy.heal();
      await textOf(page.getByRole('alert')).toBe('');
    });
  });

  describe('limits', () => {
    test("of a queue are set, refused with the reason, and cleared, without pinning the code's", async () => {
      const { open, press, dialog, row, admin, startWorker } = await stage();
      await startWorker({ tasks: [send] });
      await open('queues');
      await press('Limits of mail');
      await dialog.getByLabel('Rate limit').fill('100');
      await dialog.getByLabel('Per', { exact: true }).fill('soon');
      await press('Save');
      await textOf(dialog.getByRole('alert')).toContain('duration');

      await dialog.getByLabel('Per', { exact: true }).fill('1m');
      await press('Save');
      await textOf(row('mail')).toContain('20 at once, 100 per 1m set');
      expect(await admin.queues.get('mail')).toMatchObject({
        rateLimit: { max: 100, per: 60_000 },
        overridden: ['rateLimit'],
      });

      await press('Limits of mail');
      await dialog.getByLabel('Rate limit').fill('');
      await dialog.getByLabel('Failed tasks kept').fill('7');
      await press('Save');
      await expect
        .poll(() => admin.queues.get('mail'))
        .toMatchObject({ keep: { failed: { count: 7 } }, overridden: ['keep'] });
    });

    test('of a node drain it, and a value for its name then replaces that for the process', async () => {
      const { open, press, dialog, row, admin, startWorker } = await stage();
      await startWorker({ tasks: [send], name: 'host-a' });
      await open('nodes');
      await textOf(row('host-a')).toContain('live 0 / 5');
      await press('Concurrency of host-a');
      await dialog.getByRole('spinbutton').fill('0');
      await dialog.getByLabel('Only pid').check();
      await press('Save');
      await textOf(row('host-a')).toContain('draining');
      expect(await admin.nodes.list()).toMatchObject([{ concurrency: 0, overridden: true }]);

      await press('Concurrency of host-a');
      await dialog.getByRole('spinbutton').fill('8');
      await dialog.getByLabel('Every process').check();
      await press('Save');
      await textOf(row('host-a')).toContain('live 0 / 8 set');
    });

    test('of a key are shown, changed and paused', async () => {
      const { open, press, dialog, row, admin, producer, startWorker } = await stage();
      const sync = defineTask({
        name: 'sync',
        queue: mail,
        key: { of: (tenant: string) => tenant },
        run: (_: string, { signal }) => once(signal, 'abort'),
      });
      await startWorker({ tasks: [sync] });
      await producer.enqueueMany(sync, Array(5).fill('a&b/c'));
      await open('queues/mail');
      await textOf(row('a&b/c')).toContain('sync 4 1');
      await press('Limits of a&b/c');
      await dialog.getByLabel('Concurrency').fill('3');
      await press('Save');
      await textOf(row('a&b/c')).toContain('sync 2 3');
      await press('Pause a&b/c');
      await textOf(row('a&b/c')).toContain('paused');
      expect(await admin.keys.get({ queue: 'mail', group: 'sync', key: 'a&b/c' })).toMatchObject({ paused: true });
    });

    test('a queue is created, paused, drained and deleted, and only after asking', async () => {
      const { page, open, press, dialog, row, admin, producer } = await stage();
      await open('queues');
      await press('New queue');
      await dialog.getByLabel('Name').fill('reports');
      await press('Create');
      await press('Pause reports');
      await textOf(row('reports')).toContain('paused');
      await producer.enqueueMany('report', numbered(3), { queue: 'reports' });

      await page.getByRole('link', { name: 'reports' }).click();
      await press('Delete');
      await dialog.getByRole('button', { name: 'Delete' }).click();
      await dialog.getByRole('alert').waitFor();
      await press('Close');
      expect((await admin.queues.get('reports'))?.counts.waiting).toBe(3);

      await press('Drain');
      await dialog.getByRole('button', { name: 'Drain' }).click();
      await textOf(page.getByRole('log')).toContain('Deleted 3 tasks.');
      await press('Delete');
      await dialog.getByRole('button', { name: 'Delete' }).click();
      await textOf(page.getByRole('main')).toContain('There are no queues yet');
    });

    test('a drain is awaited for longer than other requests', async () => {
      const { page, open, press, dialog, producer } = await stage();
      await producer.enqueueMany(send, numbered(3));
      await open('queues/mail');
      await press('Drain');
      await page.evaluate('AbortSignal.timeout = () => AbortSignal.abort(); undefined');
      await dialog.getByRole('button', { name: 'Drain' }).click();
      await textOf(page.getByRole('log')).toContain('Deleted 3 tasks.');
    });

    test('a slow count does not swap the question that is being answered', async () => {
      const { page, open, press, dialog, producer } = await stage();
      await producer.enqueueMany(send, numbered(3));
      const count = new Promise<Route>((resolve) => void page.route('**/tasks/bulk', resolve));
      await open('tasks?state=waiting');
      await press('Delete all');
      await page.getByRole('link', { name: 'Queues' }).click();
      await press('Limits of mail');
      await (await count).continue();
      await textOf(page.getByRole('log', { includeHidden: true })).toContain('"Delete 3 waiting tasks?" was not asked');
      await textOf(dialog).toContain('Limits of mail');
    });
  });

  describe('tasks', () => {
    test('are paged and searched, and the link shows the same search to someone else', async () => {
      const { page, open, press, card, producer } = await stage({ browser: { timezoneId: 'Asia/Tokyo' } });
      await producer.enqueueMany(send, numbered(60));
      await open('tasks');
      await textOf(card('Results')).toContain('50 tasks on this page');
      await page.getByRole('link', { name: 'Next page' }).click();
      await textOf(card('Results')).toContain('10 tasks on this page');

      await page.getByLabel('State').selectOption('waiting');
      await page.getByLabel('Input').fill('user.id=57');
      await page.getByLabel('Since').fill('2020-01-01T09:00');
      // What has been chosen outlasts a refresh of the page around it.
      await page.waitForResponse('**/api/v1/queues');
      await press('Search');
      await textOf(card('Results')).toMatch(/^Results 1 task .*\{"user":\{"id":57\}\}/);
      expect(decodeURIComponent(page.url())).toContain('since=2020-01-01T00:00:00.000Z');

      const colleague = await stage({ browser: { timezoneId: 'Europe/Oslo' } });
      await colleague.page.goto(page.url());
      await textOf(colleague.card('Results')).toContain('{"user":{"id":57}}');
      expect(await colleague.page.getByLabel('State').inputValue()).toBe('waiting');
      expect(await colleague.page.getByLabel('Since').inputValue()).toBe('2020-01-01T01:00');
    });

    test('show every error and log line, and are retried', async () => {
      const { page, open, press, card, producer, startWorker, stateOf } = await stage();
      let runs = 0;
      const charge = defineTask({
        name: 'charge',
        attempts: 2,
        backoff: 1,
        async run(_: object, ctx) {
          await ctx.log(`run ${++runs}`);
          if (runs <= 2) throw new Error(`declined ${runs}`, { cause: new Error('no funds') });
          return { receipt: 12n };
        },
      });
      await startWorker({ tasks: [charge] });
      const id = await producer.enqueue(charge, { cents: 995 });
      await stateOf(id).toBe('failed');

      await open(`tasks/${id}`);
      await textOf(card('Input')).toContain('"cents": 995');
      await textOf(card('Attempts that went wrong')).toMatch(/Attempt 2 .* declined 2 .*Attempt 1 .* declined 1/);
      await textOf(card('Logs')).toMatch(/run 1.*run 2/);
      await textOf(page.getByRole('main')).toContain('Caused by Error: no funds');
      await press('Retry');
      await textOf(card('Result')).toContain('"receipt": "12"');
    });

    test('are cancelled while they run, and run before their time', async () => {
      const { open, press, producer, startWorker, stateOf } = await stage();
      await startWorker({ tasks: [hang] });
      const id = await producer.enqueueIn('1h', hang, null);
      await open(`tasks/${id}`);
      await press('Run now');
      await stateOf(id).toBe('running');
      await press('Cancel');
      await press('Cancel task');
      await stateOf(id).toBe('cancelled');
    });

    test('that failed are grouped by error, and one group is retried alone', async () => {
      const { page, open, press, dialog, row, admin, producer, startWorker } = await stage();
      let mended = false;
      const call = defineTask({
        name: 'call',
        run(message: string) {
          if (!mended) throw new PermanentError(message);
        },
      });
      await startWorker({ tasks: [call] });
      await producer.enqueueMany(call, ['user 1 is gone', 'user 22 is gone', 'user 333 is gone', 'bad key']);
      const counts = () => expect.poll(async () => (await admin.queues.get('default'))?.counts);
      await counts().toMatchObject({ failed: 4 });

      await open('failures');
      await textOf(row('is gone')).toMatch(/^3 PermanentError: user \S+ is gone/);
      mended = true;
      await row('is gone').getByRole('button', { name: 'Retry all' }).click();
      await textOf(dialog).toContain('Retry 3 failed tasks?');
      await press('Retry tasks');
      await textOf(page.getByRole('log')).toContain('Retried 3 tasks.');
      await counts().toMatchObject({ failed: 1, completed: 3 });
      await row('bad key').getByRole('link', { name: 'bad key' }).click();
      await textOf(page.getByRole('main')).toContain('Results 1 task ');
    });

    test("keep users' text as text", async () => {
      const { page, open, producer, startWorker, stateOf } = await stage();
      const markup = '<b id="planted">x</b>';
      const echo = defineTask({
        name: markup,
        async run(text: string, ctx) {
          await ctx.log(text);
          throw new PermanentError(text);
        },
      });
      await startWorker({ tasks: [echo], name: markup });
      const id = await producer.enqueue(echo, markup);
      await stateOf(id).toBe('failed');
      for (const [route, title] of [
        ['tasks', 'Tasks'],
        [`tasks/${id}`, markup],
        ['failures', 'Failures'],
        ['nodes', 'Nodes'],
        ['queues/default', 'default'],
      ]) {
        await open(route);
        await textOf(page.getByRole('heading', { level: 1 })).toBe(title);
        await textOf(page.getByRole('main')).toContain(markup);
        expect(await page.locator('#planted').count()).toBe(0);
      }
    });

    test('that are workflows are drawn with the path taken, as they go', async () => {
      const { page, open, card, producer, startWorker } = await stage();
      const order = defineWorkflow({
        name: 'order',
        version: 1,
        steps: (w) => [
          w.condition('large', () => true, {
            whenTrue: [w.step('review', () => {})],
            whenFalse: [w.step('wave', () => {})],
          }),
          w.iterate(
            'lines',
            () => [1],
            (w) => [w.waitFor('approval')],
          ),
          w.step('ship', () => {}),
        ],
      });
      await startWorker({ tasks: [order] });
      const id = await producer.enqueue(order, null);
      await open(`tasks/${id}`);
      const steps = () =>
        expect.poll(() =>
          page
            .getByRole('list', { name: 'Steps' })
            .getByRole('listitem')
            .evaluateAll((all) => all.map((one) => one.ariaLabel)),
        );
      const decided = ['large: completed', 'review: completed', 'wave: not reached'];
      await steps().toEqual([
        'order: suspended',
        ...decided,
        'lines: suspended',
        'approval: suspended',
        'ship: not reached',
      ]);

      await producer.signal(id, 'approval', true);
      await steps().toEqual([
        'order: completed',
        ...decided,
        'lines: completed',
        'approval: completed',
        'ship: completed',
      ]);
      await textOf(card('Timeline')).toContain('lines[0]/approval completed');
    });
  });

  test('runs, pauses and removes a schedule, and shows who holds a singleton', async () => {
    const { page, open, press, dialog, row, redis, admin, producer, startWorker } = await stage();
    const nightly = defineSchedule({
      name: 'nightly',
      cron: '0 3 1 1 *',
      timezone: 'Europe/Oslo',
      task: send,
      input: {},
    });
    await startWorker({ tasks: [send], schedules: [nightly] });
    await producer.enqueueEvery('90m', send, {}, { name: 'digest' });
    await open('schedules');
    await textOf(row('nightly')).toContain('0 3 1 1 * Europe/Oslo');
    await textOf(row('digest')).toContain('every 1h30m');
    await press('Run now nightly');
    await expect.poll(async () => (await admin.queues.get('mail'))?.totals.completed).toBeGreaterThan(0);
    await press('Pause nightly');
    await textOf(row('nightly')).toContain('paused');
    await press('Remove digest');
    await dialog.getByRole('button', { name: 'Remove' }).click();
    await textOf(page.getByRole('table')).not.toContain('digest');

    const report = createSingleton({ ...redis.options, name: 'report' }, (lease) => once(lease.signal, 'abort'));
    onTestFinished(() => report.stop());
    await report.start();
    await open('singletons');
    await textOf(row('report')).toMatch(new RegExp(`running \\S+ \\S+:${process.pid} in `));
    await press('Pause report');
    await expect
      .poll(() => admin.singletons.list())
      .toContainEqual(expect.objectContaining({ name: 'report', paused: true }));
  });

  describe('access', () => {
    test('asks for a token, keeps the link, holds a viewer to reading, and asks again when it is revoked', async () => {
      const { page, open, press, row, admin } = await stage();
      await admin.queues.create('mail');
      const { token } = await admin.tokens.create({ name: 'on-call', role: 'viewer' });
      await open('queues');
      await page.getByLabel('Token').fill('wrong');
      await press('Sign in');
      await textOf(page.getByRole('alert')).toContain('does not accept');

      await page.getByLabel('Token').fill(token);
      await press('Sign in');
      await row('mail').waitFor();
      await page.reload();
      expect(await page.getByRole('button', { name: 'Pause mail' }).isDisabled()).toBe(true);
      expect(page.url()).not.toContain(token);

      await admin.tokens.revoke('on-call');
      await page.getByLabel('Token').waitFor();
    });

    test('works under a path of another application', async () => {
      const { openMounted, row, admin } = await stage({ server: { requireToken: false } });
      await admin.queues.create('mail');
      await openMounted();
      await row('mail').waitFor();
    });

    test('needs no mouse', async () => {
      const { page, open, card, dialog, row, admin, producer } = await stage();
      const id = await producer.enqueue(send, {});
      const focused = () => expect.poll(() => page.locator(':focus').getAttribute('aria-label'));
      await open();
      await row('mail').waitFor();
      await page.keyboard.press('2');
      await textOf(page.getByRole('heading', { level: 1 })).toBe('Queues');
      await expect.poll(() => page.locator('main:focus').count()).toBe(1);
      // Past "New queue", the queue's name and its count of waiting tasks.
      for (let presses = 0; presses < 4; presses++) await page.keyboard.press('Tab');
      await focused().toBe('Limits of mail');

      await page.keyboard.press('Enter');
      await dialog.waitFor();
      await page.keyboard.type('3\n');
      await textOf(row('mail')).toContain('3 at once');
      expect((await admin.queues.get('mail'))?.concurrency).toBe(3);
      await focused().toBe('Limits of mail');

      await page.keyboard.type(`/${id}\n`);
      await textOf(card('Summary')).toContain(id);
    });

    test('follows the system into the dark, and remembers a choice of its own', async () => {
      const { page, open } = await stage({ browser: { colorScheme: 'dark' } });
      const redOfPage = () =>
        expect.poll(() => page.evaluate('Number(getComputedStyle(document.body).backgroundColor.match(/\\d+/)[0])'));
      await open();
      await redOfPage().toBeLessThan(50);
      await page.getByLabel('Theme').selectOption('light');
      await redOfPage().toBeGreaterThan(200);
      await page.reload();
      await redOfPage().toBeGreaterThan(200);
    });
  });
});
