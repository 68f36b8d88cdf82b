import { once } from 'node:events';
import { createSingleton, defineQueue, defineSharedLimit, defineTask, PermanentError } from 'drovermq';
import { describe, expect, onTestFinished, test } from 'vitest';
import { CHROMIUM } from './chromium.js';
import { faultsOfLayout, LAPTOP } from './faults-of-layout.js';
import { textOf, useStage } from './stage.js';

describe.skipIf(!CHROMIUM)('the dashboard, in every view', () => {
  const stage = useStage();

  test.each([
    ['ordinary', (kind: string) => `billing-reconciliation-${kind}`],
    ['the longest', (kind: string, length = 128) => kind.padStart(length, 'W')],
  ])('fits a laptop with %s names', async (_, named: (kind: string, length?: number) => string) => {
    const { page, open, press, row, dialog, redis, admin, producer, startWorker, countsOf } = await stage({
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
    await producer.enqueueEvery('1h', task, input, { name: named('schedule') });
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

    await open('queues');
    await press(`Pause ${queue.name}`);
    await textOf(row('queue')).toContain('paused');
    for (const section of await page.getByRole('navigation', { name: 'Sections' }).getByRole('link').all()) {
      await section.click();
      await section.and(page.locator('[aria-current]')).waitFor();
      await look((await section.getAttribute('href'))!);
    }
    await open(`tasks/${failed}`);
    await page.getByRole('heading', { name: 'Summary' }).waitFor();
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
    expect(faults).toEqual({});
  });
});
