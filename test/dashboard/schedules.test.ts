import { defineTask } from 'drovermq';
import { describe, expect, test } from 'vitest';
import { CHROMIUM } from './chromium.js';
import { faultsOfLayout, LAPTOP } from './faults-of-layout.js';
import { textOf, useStage } from './stage.js';

describe.skipIf(!CHROMIUM)("the dashboard's schedules", () => {
  const stage = useStage();

  test('are found by prefix, and each has a view in its own zone that fits a laptop', async () => {
    const { page, open, press, card, admin, producer } = await stage({
      browser: { ...LAPTOP, timezoneId: 'Asia/Tokyo' },
    });
    const long = (start: string) => start.padEnd(128, 'W');
    const task = defineTask<unknown>({ name: long('task'), queue: long('queue') });
    const recurrence = { cron: '0 9 1 1 *', timezone: 'America/Argentina/Buenos_Aires' };
    const input = { since: new Date(0), account: 2n ** 64n };
    const id = await producer.enqueueEvery(recurrence, task, input, { name: long('acme/') });
    await producer.enqueueEvery('1d', task, 0, { name: 'other' });
    await admin.tasks.cancel(await admin.schedules.runNow(id));

    await open('schedules');
    await textOf(page.getByRole('table')).toContain('other');
    await page.getByLabel('Name starts with').fill('acme/');
    await press('Find');
    await textOf(page.getByRole('table')).toMatch(/^(?!.*other).*America\/Argentina\/Buenos_Aires .*-01-01 09:00:00/);
    expect(await faultsOfLayout(page)).toEqual([]);

    await page.getByRole('link', { name: /^acme\// }).click();
    await textOf(card('Summary')).toMatch(/Next run \d{4}-01-01 09:00:00 America\/Argentina\/Buenos_Aires/);
    await textOf(card('Input')).toMatch(/"\$date": "1970-01-01T00:00:00.000Z".*"\$bigint": "18446744073709551616"/);
    await press(`Run now ${long('acme/')}`);
    await textOf(card('Recent runs')).toMatch(/Buenos_Aires waiting .*Buenos_Aires cancelled/);
    expect(await faultsOfLayout(page)).toEqual([]);

    await page.getByRole('link', { name: 'All of its tasks' }).click();
    await textOf(page.getByRole('table')).toMatch(/waiting.*cancelled/);
    await admin.schedules.remove(id);
    await open(`schedules/${id}`);
    await page.getByRole('heading', { name: 'No such schedule' }).waitFor();
  });
});
