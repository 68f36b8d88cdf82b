import { defineWorkflow, PermanentError } from 'drovermq';
import type { Page } from 'playwright-core';
import { describe, expect, test } from 'vitest';
import { FORMS, workflowsOf } from '../admin/runs.js';
import { reaches } from '../support/fleet.js';
import { CHROMIUM } from './chromium.js';
import { textOf, useStage } from './stage.js';

/** Each step's name and outcomes. */
const stepsOn = (page: Page, list = 'Timeline') =>
  expect.poll(() =>
    page
      .getByRole('list', { name: list })
      .locator('.what')
      .evaluateAll((rows) =>
        rows.map((row) => [...row.querySelectorAll('bdi, .badge')].map((part) => part.textContent).join(' ')),
      ),
  );

const boxesOn = (page: Page) =>
  expect.poll(() =>
    page
      .getByRole('list', { name: 'Steps' })
      .getByRole('listitem')
      .evaluateAll((all) => all.slice(1).map((one) => one.ariaLabel)),
  );

/** It takes approvals until there have been three. */
function review(taken: unknown[]) {
  return defineWorkflow({
    name: 'review',
    steps: (w) => [
      w.iterate('rounds', () => [1, 2, 3], [w.waitFor('approval', { onSignal: (_, value) => taken.push(value) })]),
    ],
  });
}

describe.skipIf(!CHROMIUM)("a run's page", () => {
  const stage = useStage();

  describe.each(FORMS)('of %s', (form) => {
    test('leads from an approval through a failure to going on at the step', async () => {
      const { page, open, press, card, outcomes, dialog, admin, producer, startWorker } = await stage();
      const { publish, tasks, broken, done } = workflowsOf(form, 'upload');
      await startWorker({ tasks });
      const id = await producer.enqueue(publish);
      await open(`tasks/${id}`);
      await textOf(card('Waiting for')).toMatch(/approval waits for the signal approval, and times out in [23]d/);
      await stepsOn(page).toEqual(['draft completed', 'approval waiting']);
      await textOf(card(form === 'nodes' ? 'Data' : 'Timeline')).toContain('"draft 1"');
      expect(await card('Workflow').count()).toBe(form === 'nodes' ? 1 : 0);

      await page.getByLabel('Value of approval').fill('"ada"');
      await press('Send signal');
      await textOf(card('Waiting for')).toContain('The last one was dropped');
      expect(await page.getByLabel('Value of approval').inputValue()).toBe('"ada"');
      expect(await outcomes.innerText()).toBe('');
      await page.getByLabel('Value of approval').clear();
      // Typed key by key, since a digit or a slash is also a shortcut.
      await page.getByLabel('Value of approval').pressSequentially('{"by": "ada 1/2"}', { delay: 40 });
      await press('Send signal');
      const kept = ['draft completed', 'approval completed'];
      await stepsOn(page).toEqual([...kept, 'upload failed undone']);
      await textOf(page.locator('main > .notice')).toMatch(/^Failed at upload .*No upload today$/);
      if (form === 'nodes') await boxesOn(page).toContain('upload: failed, undone');

      const buttons = await page.locator('main > .heading').getByRole('button').allInnerTexts();
      expect(buttons.slice(0, 2)).toEqual(['Retry step', 'Retry']);
      await press('Retry');
      await textOf(dialog).toContain('press Retry step');
      await page.keyboard.press('Escape');
      broken.clear();
      await admin.queues.pause('press');
      await press('Retry step');
      await textOf(outcomes).toContain('goes on at the step that failed. But nothing will start');
      await stepsOn(page).toEqual(kept);
      if (form === 'nodes') await boxesOn(page).toContain('upload: not reached');
      await admin.queues.resume('press');
      await stepsOn(page).toEqual([...kept, 'upload completed']);
      expect(done).toEqual(['draft', 'upload', 'remove', 'upload']);
      const { startedAt, trace } = (await producer.get(id))!;
      expect(startedAt!.getTime()).toBeLessThanOrEqual(trace![0]!.finishedAt);
      await textOf(card('Summary')).toMatch(/Took [\d.]+s/);
    });

    test('says why a run cannot go on, and does not show the last try once it has started over', async () => {
      const { page, open, press, card, admin, producer, startWorker } = await stage();
      const { order, tasks, broken } = workflowsOf(form, 'ship');
      await startWorker({ tasks });
      await open(`tasks/${await producer.enqueue(order)}`);
      await textOf(page.locator('main > .notice.warning')).toContain('"charge" has been undone');
      expect(await page.getByRole('button', { name: 'Retry step' }).isDisabled()).toBe(true);
      const lastTry = ['charge completed undone', 'ship failed'];
      await stepsOn(page).toEqual(lastTry);

      broken.clear();
      await admin.queues.pause('press');
      await press('Retry');
      await press('Retry task');
      await stepsOn(page).toEqual([]);
      if (form === 'nodes') await boxesOn(page).toEqual(['charge: not reached', 'ship: not reached']);
      await admin.queues.resume('press');
      await stepsOn(page).toEqual(['charge completed', 'ship completed']);
      await textOf(card('Timeline')).not.toMatch(/failed|undone/);
      await page.getByText('Before it was retried').click();
      await stepsOn(page, 'Earlier tries').toEqual(lastTry);
    });

    test('keeps the failure in view after hundreds of undos', async () => {
      const { page, open, card, producer, startWorker } = await stage();
      const { long, tasks } = workflowsOf(form, 'ship');
      await startWorker({ tasks });
      const id = await producer.enqueue(long);
      await reaches(producer, id, 'failed');
      await open(`tasks/${id}`);
      await stepsOn(page).toContain('ship failed undone');
      await stepsOn(page).toHaveLength(51);
      await textOf(card('Timeline')).toContain('No ship today');
      if (form === 'nodes') await boxesOn(page).toContain('ship: failed, undone');
      await page.getByRole('button', { name: 'older steps' }).click();
      await stepsOn(page).toHaveLength(501);
    });

    test('links to a child while it waits and afterwards, and the child links back', async () => {
      const { page, open, card, producer, startWorker } = await stage();
      const { announce, mail } = workflowsOf(form);
      await startWorker({ tasks: [announce] });
      const id = await producer.enqueue(announce);
      await open(`tasks/${id}`);
      const heading = page.getByRole('heading', { level: 1 });
      await card('Waiting for').getByRole('link').click();
      await textOf(heading).toBe('mail');
      await startWorker({ tasks: [mail] });
      await producer.result(id);
      await card('Summary').getByTitle(id).click();
      await stepsOn(page).toEqual(['tell completed']);
      await card('Timeline').getByRole('link').click();
      await textOf(heading).toBe('mail');
    });
  });

  test('sends a signal once for a double click, a lost reply or a second tab', async () => {
    const { page, open, press, card, outcomes, admin, producer, startWorker } = await stage();
    const taken: unknown[] = [];
    await startWorker({ tasks: [review(taken)] });
    const id = await producer.enqueue(review(taken));
    await open(`tasks/${id}`);
    const [field, button] = [page.getByLabel('Value of approval'), page.getByRole('button', { name: 'Send signal' })];
    await field.fill('1');
    await button.dblclick();
    await textOf(card('Waiting for')).toContain('rounds[1]/approval');

    await admin.queues.pause('default');
    await page.route('**/signals', (route) => route.fetch().then(() => route.abort()), { times: 1 });
    await field.fill('2');
    await button.click();
    await textOf(outcomes).toContain('The change may have been made');
    await button.click();
    await textOf(card('Waiting for')).toContain('has yet to take it');
    expect(await button.isDisabled()).toBe(true);
    await page.reload();
    await field.fill('"again"');
    await press('Send signal');
    await textOf(card('Waiting for')).toContain('has yet to take it');

    await admin.queues.resume('default');
    await textOf(card('Waiting for')).toContain('rounds[2]/approval');
    await field.fill('3');
    await button.click();
    await producer.result(id);
    expect(taken).toEqual([1, 2, 3]);
  });

  test('sends nothing that is not exact JSON, or for a round that a colleague has answered', async () => {
    const { page, open, press, outcomes, producer, startWorker } = await stage();
    const taken: unknown[] = [];
    await startWorker({ tasks: [review(taken)] });
    const id = await producer.enqueue(review(taken));
    await open(`tasks/${id}`);
    for (const [text, problem] of [
      ['1,"name":"other"', 'is not JSON'],
      ['9007199254740993', 'too large to keep exactly'],
    ]) {
      await page.getByLabel('Value of approval').fill(text!);
      await press('Send signal');
      await textOf(outcomes).toContain(problem);
    }

    await page.getByLabel('Value of approval').fill('"late"');
    // The page learns of the colleague's signal only after the click.
    let release!: () => void;
    const clicked = new Promise<void>((resolve) => (release = resolve));
    await page.route(`**/tasks/${id}`, (route) => clicked.then(() => route.continue()));
    await producer.signal(id, 'approval', 'first');
    await expect.poll(async () => (await producer.get(id))?.waitingFor).toMatchObject([{ path: 'rounds[1]/approval' }]);
    await press('Send signal');
    release();
    await textOf(outcomes).toContain('The run has moved on');
    await expect.poll(() => page.getByLabel('Value of approval').inputValue()).toBe('');
    for (const value of ['second', 'third']) await producer.signal(id, 'approval', value);
    await producer.result(id);
    expect(taken).toEqual(['first', 'second', 'third']);
  });

  test('keeps names and results as text and within the page, and fetches a large result when asked', async () => {
    const { page, open, card, producer, startWorker } = await stage();
    const markup = '<img src=x onerror=alert(1)>';
    const odd = defineWorkflow({
      name: 'odd',
      async run(_: void, flow) {
        await flow.step(markup, () => markup);
        await flow.step('\u202edaolpu', () => {});
        await flow.step('W'.repeat(1024), () => ({ text: 'w'.repeat(3000) }));
        await flow.step('book/?&#%', () => `Chapter one\n${'b'.repeat(3_000_000)}`);
        await flow.step('fail', () => Promise.reject(new PermanentError('e'.repeat(5000))));
      },
    });
    await startWorker({ tasks: [odd] });
    const id = await producer.enqueue(odd);
    await reaches(producer, id, 'failed');
    const asked: string[] = [];
    page.on('request', (request) => request.url().includes('/data') && asked.push(request.url()));
    await open(`tasks/${id}`);
    await textOf(card('Timeline')).toContain(`${markup} completed`);
    await stepsOn(page).toContain('\\u202edaolpu completed');
    expect([await page.locator('main img').count(), asked]).toEqual([0, []]);
    await page.getByText('A result of 2,930 KB').click();
    await textOf(card('Timeline')).toContain('Chapter one bbb');
    expect(await page.locator('html').evaluate((root) => root.scrollWidth - root.clientWidth)).toBe(0);
  });

  test('loads large data only when asked', async () => {
    const { page, open, press, card, producer, startWorker } = await stage();
    const heavy = defineWorkflow({
      name: 'heavy',
      data: () => ({ round: 0, text: '' }),
      steps: (w) => [
        w.step('write', ({ data }) => void (data.text = 'x'.repeat(1_000_000))),
        w.iterate('rounds', () => [1, 2], [w.waitFor('go', { onSignal: ({ data }) => data.round++ })]),
      ],
    });
    await startWorker({ tasks: [heavy] });
    const id = await producer.enqueue(heavy);
    await reaches(producer, id, 'suspended');
    let loads = 0;
    page.on('request', (request) => request.url().endsWith('/data') && loads++);
    await open(`tasks/${id}`);
    await press('Load about 977 KB');
    await textOf(card('Data')).toContain('"round": 0');
    await producer.signal(id, 'go');
    await textOf(card('Waiting for')).toContain('rounds[1]/go');
    await press('Load again');
    await textOf(card('Data')).toContain('"round": 1');
    expect(loads).toBe(2);
  });

  test('lets a viewer without data see the steps and the wait, and send nothing', async () => {
    const authorize = () => ({ role: 'viewer', name: 'ada', data: false }) as const;
    const { page, open, producer, startWorker } = await stage({ server: { authorize } });
    const { publish, tasks } = workflowsOf('nodes');
    await startWorker({ tasks });
    await open(`tasks/${await producer.enqueue(publish)}`);
    await stepsOn(page).toEqual(['draft completed', 'approval waiting']);
    expect(await page.getByRole('button', { name: 'Send signal' }).isDisabled()).toBe(true);
    await textOf(page.getByRole('main')).not.toMatch(/draft 1|Could not load/);
  });

  test('says what a retry means for a child and its parent', async () => {
    const { page, open, press, dialog, admin, producer, startWorker } = await stage();
    const { close, tasks, broken } = workflowsOf('function', 'file');
    await startWorker({ tasks });
    const id = await producer.enqueue(close);
    await reaches(producer, id, 'failed');
    const child = (await admin.workflows.timeline(id))!.steps[0]!.child!;
    broken.clear();

    await open('tasks?state=failed');
    await press('Retry failed steps');
    await textOf(dialog).toMatch(/step of 1 run\?.*gets a new child, which runs all.*1 run was called by another/);
    await page.keyboard.press('Escape');
    await press('Retry all');
    await textOf(dialog).toContain('its work is done twice');
    await page.keyboard.press('Escape');

    await open(`tasks/${child}`);
    await press('Retry step');
    await textOf(dialog).toContain('will not hear of it');
    await press('Retry its step');
    await reaches(producer, child, 'completed');
  });

  test('is reached by version, where many runs go on at their step and the refused are counted', async () => {
    const { page, open, press, row, dialog, outcomes, producer, startWorker } = await stage();
    const { announce, order, tasks, broken } = workflowsOf('nodes', 'mail', 'ship');
    await startWorker({ tasks });
    const [able, refused] = [await producer.enqueue(announce), await producer.enqueue(order)];
    await Promise.all([able, refused].map((id) => reaches(producer, id, 'failed')));
    broken.clear();

    await open('failures');
    await textOf(row('mail in mail').getByRole('button')).toBe('Retry all Delete all');
    await row('order in press').getByRole('button', { name: 'Retry failed steps' }).click();
    await textOf(outcomes).toContain('Nothing was changed. 1 run cannot go on');

    await open('tasks?state=failed');
    await page.getByLabel('Workflow version').fill('1');
    await press('Search');
    await textOf(page.getByRole('region', { name: 'Results' })).toContain('2 tasks');
    await press('Retry failed steps');
    await textOf(dialog).toMatch(/Retry the failed step of 1 run\?.*Version 1.*1 run cannot go on/);
    await press('Retry steps');
    await textOf(outcomes).toContain('Retried the failed step of 1 task.');
    await producer.result(able);
    expect((await producer.get(refused))?.state).toBe('failed');
  });
});
