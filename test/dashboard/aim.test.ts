import { once } from 'node:events';
import { defineQueue, defineTask } from 'drovermq';
import type { Locator, Page } from 'playwright-core';
import { describe, expect, test } from 'vitest';
import { CHROMIUM } from './chromium.js';
import { textOf, useStage } from './stage.js';

const mail = defineQueue({ name: 'mail' });
const send = defineTask({ name: 'send', queue: mail, run: () => {} });
const sync = defineTask({
  name: 'sync',
  queue: mail,
  key: { of: (tenant: string) => tenant },
  run: (_: string, { signal }) => once(signal, 'abort'),
});

/** Rests the pointer on a button, and returns the spot. */
async function aimAt(button: Locator): Promise<[x: number, y: number]> {
  await button.hover();
  const { x, y, width, height } = (await button.boundingBox())!;
  return [x + width / 2, y + height / 2];
}

/** The requests that change something, as the page makes them. */
function changesOf(page: Page): string[] {
  const changes: string[] = [];
  page.on('request', (request) => request.method() !== 'GET' && changes.push(request.url().split('/v1/')[1]!));
  return changes;
}

describe.skipIf(!CHROMIUM)("the dashboard, under an operator's hand", () => {
  const stage = useStage();

  test('keeps a key under the pointer while keys change rank and warnings appear, and sorts them afterwards', async () => {
    const { page, open, row, outcomes, admin, producer } = await stage();
    await producer.enqueueMany(sync, ['acme', 'acme', 'acme', 'bolt', 'bolt']);
    await open('queues/mail');
    const spot = await aimAt(page.getByRole('button', { name: 'Pause acme' }));

    await admin.queues.update('mail', { concurrency: 0 });
    await producer.enqueueMany(sync, [...Array(9).fill('bolt'), ...Array(7).fill('cove')]);
    await Promise.all([row('cove').waitFor(), page.getByText('has a concurrency of 0').waitFor()]);
    await page.mouse.click(...spot);
    await textOf(outcomes).toContain('Paused acme.');

    await page.mouse.move(0, 0);
    await textOf(page.getByRole('table', { name: 'Keys' })).toMatch(/bolt.*cove.*acme/);
  });

  test("keeps the keyboard's row in its place, even when it leaves the list", async () => {
    const { page, open, row, admin } = await stage();
    await admin.queues.create('mail');
    await admin.queues.create('post');
    await open('queues');
    await page.getByRole('link', { name: 'mail' }).focus();
    await page.keyboard.press('Tab');

    await Promise.all([admin.queues.create('alerts'), admin.queues.delete('mail')]);
    await Promise.all([row('alerts').waitFor(), page.getByTitle('This has left the list.').waitFor()]);
    await textOf(page.getByRole('table')).toMatch(/mail.*post.*alerts/);
    expect(await page.locator(':focus').getAttribute('aria-label')).toBe('Limits of mail');

    await page.getByRole('button', { name: 'New queue' }).focus();
    await textOf(page.locator('tbody')).toMatch(/^alerts (?!.*mail).*post/);
  });

  test('takes a double click or a double Enter for one action, though the label has flipped', async () => {
    const { page, open, press, producer } = await stage();
    const id = await producer.enqueueEvery('1h', send, undefined, { name: 'digest' });
    const changes = changesOf(page);
    const button = (name: string) => page.getByRole('button', { name: `${name} digest` });
    await open('schedules');

    await aimAt(button('Pause'));
    await page.mouse.down();
    await page.mouse.up();
    // However slow the second click is, the system says that it is a second.
    await button('Resume').click({ trial: true });
    await page.mouse.down({ clickCount: 2 });
    await page.mouse.up({ clickCount: 2 });

    await button('Run now').dblclick();
    await button('Run now').click({ trial: true });
    await button('Resume').focus();
    await page.keyboard.type('\n\n');
    await button('Pause').click({ trial: true });
    await press('Remove digest');
    await page.getByRole('dialog').getByRole('button', { name: 'Remove' }).dblclick();
    await textOf(page.getByRole('main')).toContain('There are no schedules');
    expect(changes).toEqual(['/pause', '/run-now', '/resume', ''].map((verb) => `schedules/${id}${verb}`));
  });

  test('lets neither the second click nor a second Enter answer the dialog that the first opened', async () => {
    const { page, open, dialog, admin } = await stage();
    await admin.queues.create('mail');
    const changes = changesOf(page);
    await open('queues/mail');
    await page.getByRole('button', { name: 'Delete' }).click();
    await aimAt(dialog.getByRole('button', { name: 'Delete' }));
    await page.mouse.down({ clickCount: 2 });
    await page.mouse.up({ clickCount: 2 });
    await page.keyboard.press('Enter');
    await dialog.waitFor({ state: 'detached' });
    expect(changes).toEqual([]);
  });

  test("keeps a task's buttons in their places as it changes state", async () => {
    const { page, open, producer } = await stage();
    const id = await producer.enqueueIn('1h', send, undefined);
    await open(`tasks/${id}`);
    const cancel = page.getByRole('button', { name: 'Cancel', exact: true });
    const place = await cancel.boundingBox();
    await producer.dequeue(id);
    await page.getByRole('button', { name: 'Retry' }).click({ trial: true });
    expect(await cancel.boundingBox()).toEqual(place);
    expect(await cancel.isDisabled()).toBe(true);
  });
});
