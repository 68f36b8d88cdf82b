import { defineTask, PermanentError } from 'drovermq';
import type { Locator } from 'playwright-core';
import { describe, expect, test } from 'vitest';
import { CHROMIUM } from './chromium.js';
import { textOf, useStage } from './stage.js';

const send = defineTask({ name: 'send', queue: 'mail', run() {} });
const bounce = defineTask({
  name: '<b>bounce</b>',
  queue: 'mail',
  run() {
    throw new PermanentError('No such address');
  },
});

const picture = (chart: Locator) => chart.locator('canvas').evaluate((canvas) => canvas.toDataURL() as string);
const queryOf = (url: string) => Object.fromEntries(new URLSearchParams(url.split('?')[1]));

describe.skipIf(!CHROMIUM)('the past, in the dashboard', () => {
  const stage = useStage();

  test('charts open filled and marked, and lead to the tasks by mouse, by keyboard and by name', async () => {
    const { page, open, card, redis, admin, producer, startWorker, countsOf } = await stage();
    await producer.enqueueMany(send, Array.from({ length: 12 }));
    await producer.enqueueMany(bounce, Array.from({ length: 3 }));
    const worker = await startWorker({ name: 'alpha', tasks: [send, bounce] });
    await countsOf('mail').toMatchObject({ completed: 12, failed: 3 });
    await worker.stop();
    await admin.queues.update('mail', { concurrency: 4 });
    await admin.queues.create('other');
    // More changes to another queue than the page reads at once.
    const log = `${redis.namespace}:fleet:{${redis.namespace}}:audit:changes`;
    const [entry, position] = (await redis.client.zrange(log, '-1', '-1', 'WITHSCORES')).flat();
    const copies = Array.from({ length: 500 }, (_, n) => [
      Number(position) + n + 1,
      entry!.replace('"nonce":"', `$&${n}`),
    ]);
    await redis.client.zadd(log, ...copies.flat());

    await open('queues/mail');
    const chart = card('Throughput');
    await textOf(chart).toContain('Completed 12 Failed 3');
    await page.getByRole('link', { name: '15m' }).click();
    await page.reload();
    await textOf(page.getByRole('navigation', { name: 'Range' }).locator('[aria-current]')).toBe('15m');

    await page.getByText('Marked:').click();
    const marks = page.getByRole('list', { name: 'Marks' });
    await textOf(marks).toMatch(/queues\.update mail, concurrency: none → 4.*Node alpha started$/);
    await textOf(marks).not.toContain('other');

    const light = await picture(chart);
    await page.getByLabel('Theme').selectOption('dark');
    await expect.poll(() => picture(chart)).not.toBe(light);
    const plot = chart.getByRole('application');
    await page.setViewportSize({ width: 700, height: 900 });
    const widths = () =>
      Promise.all([plot, chart.locator('canvas')].map(async (one) => (await one.boundingBox())!.width));
    await expect.poll(() => widths().then(([outer, inner]) => Math.abs(outer! - inner!))).toBeLessThan(1);

    await plot.scrollIntoViewIfNeeded();
    const { x, y, width } = (await chart.locator('.u-over').boundingBox())!;
    await page.mouse.move(x + width * 0.7, y + 20);
    await page.mouse.down();
    await page.mouse.move(x + width - 1, y + 20, { steps: 4 });
    await page.mouse.up();
    await textOf(card('Results')).toContain('15 tasks');
    const { queue, since, until } = queryOf(page.url());
    expect([queue, Date.parse(until!) - Date.parse(since!)]).toEqual(['mail', 5 * 60_000]);

    await page.goBack();
    await page.mouse.move(0, 0);
    await plot.press('End');
    // The minute may have turned since the change.
    for (let back = 0; back < 2 && !(await page.getByRole('tooltip').count()); back++) await plot.press('ArrowLeft');
    await textOf(page.getByRole('tooltip')).toContain('queues.update');
    for (const key of ['End', 'Shift+ArrowLeft', 'Shift+ArrowLeft', 'Enter']) await plot.press(key);
    await textOf(card('Results')).toContain('15 tasks');
    expect(Date.parse(queryOf(page.url()).until!) - Date.parse(queryOf(page.url()).since!)).toBe(3 * 60_000);

    await open('?range=7d');
    await textOf(chart).toMatch(/per hour.*Completed 12 Failed 3/);
    const worst = card('By task name').getByRole('row').nth(1);
    await textOf(worst).toMatch(/^<b>bounce<\/b> mail 0 3 100% 0 /);
    await worst.getByRole('link', { name: '3', exact: true }).click();
    await textOf(card('Results')).toContain('3 tasks');
  });

  test('the Audit view names who made a change on the page, as text', async () => {
    const { page, open, row, admin, press } = await stage({
      server: { authorize: () => ({ role: 'admin', name: '<i>ada</i>' }) },
    });
    await admin.queues.create('mail');
    await open('queues');
    await row('mail').getByRole('button', { name: 'Pause' }).click();
    await page.getByRole('link', { name: 'Audit' }).click();
    await textOf(row('queues.pause')).toMatch(/<i>ada<\/i> queues\.pause mail paused: false → true$/);

    await page.getByLabel('Who').fill('<i>ada</i>');
    await press('Search');
    await textOf(page.getByRole('table')).toMatch(/^(?!.*queues\.create).*queues\.pause/);
  });
});
