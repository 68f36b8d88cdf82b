import { randomBytes } from 'node:crypto';
import { defineTask } from 'drovermq';
import { describe, expect, test } from 'vitest';
import { openFleet } from '../admin/fleet.js';
import { CHROMIUM } from './chromium.js';
import { textOf, useStage } from './stage.js';

describe.skipIf(!CHROMIUM)('the dashboard, mounted in an application', () => {
  const stage = useStage();

  test('shows whom `authorize` let in, and offers no token form when it refuses', async () => {
    let isSignedIn = true;
    const { page, openMounted, press, row, admin } = await stage({
      server: { authorize: () => isSignedIn && { role: 'admin', name: 'ada' } },
    });
    await admin.queues.create('mail');
    await openMounted('queues');
    await press('Pause mail');
    await textOf(row('mail')).toContain('paused');
    await textOf(page.getByRole('complementary')).toContain('ada (admin)');
    expect(await page.getByRole('button', { name: 'Sign out' }).count()).toBe(0);

    isSignedIn = false;
    await textOf(page.getByRole('main')).toContain('Sign in to the application');
    expect(await page.getByLabel('Token').count()).toBe(0);
    isSignedIn = true;
    await press('Try again');
    await row('mail').waitFor();
  });

  test("offers no token form when the application's own middleware wants a sign-in", async () => {
    const { page, openMounted } = await stage();
    await openMounted('', (app) => app.use('/ops/drover/api/*', async ({ text }) => text('Session expired', 401)));
    await textOf(page.getByRole('main')).toContain('Sign in to the application');
  });

  test('says that no token exists yet, and takes the first one', async () => {
    const { page, openMounted, press, admin } = await stage();
    await openMounted();
    await textOf(page.getByRole('main')).toMatch(/No token exists yet.*authorize.*drover token create/);
    await page.getByLabel('Token').fill((await admin.tokens.create({ name: 'on-call', role: 'viewer' })).token);
    await press('Sign in');
    await textOf(page.getByRole('complementary')).toContain('on-call (viewer)');
  });

  test("leaves out what needs tasks' data, for a caller who may not see it", async () => {
    const { page, openMounted, card, row, producer } = await stage({
      server: { authorize: () => ({ role: 'viewer', name: 'bo', data: false }) },
    });
    await producer.enqueue(defineTask({ name: 'sync', key: { of: (tenant: string) => tenant }, run() {} }), 'acme');
    await openMounted('queues/default');
    await card('Settings').waitFor();
    expect(await card('Largest keys').count()).toBe(0);
    await page.getByRole('link', { name: 'Tasks' }).click();
    await row('sync').waitFor();
    expect(await page.getByLabel('Input').count()).toBe(0);
    await row('sync').getByRole('link').first().click();
    await page.getByRole('button', { name: 'Retry' }).waitFor();
    expect(await page.getByRole('button', { name: 'Edit input' }).count()).toBe(0);
    await openMounted('tasks?error=acme');
    await textOf(page.getByRole('main')).toContain("This search cannot be made, since you may not see tasks' data.");
    expect(await page.getByRole('alert').count()).toBe(0);
  });

  test('says "encrypted" where the server lacks the secret, and follows the task to its end', async () => {
    const { page, open, card, row, redis, startWorker } = await stage();
    const newSecret = () => randomBytes(32).toString('base64');
    const encryption = { secrets: [newSecret()] };
    const greet = defineTask({ name: 'greet', run: async (name: string, ctx) => (await ctx.emit(name), name) });
    const { producer } = openFleet({ ...redis.options, encryption });
    const id = await producer.enqueue(greet, 'ada');
    await open('tasks');
    await textOf(row('greet')).toContain('encrypted');
    await open('tasks?input=name=ada');
    await textOf(card('Results')).toContain('could not look into 1 task');

    await startWorker({ name: 'stranger', tasks: [greet], encryption: { secrets: [newSecret()] } });
    await open('nodes');
    await textOf(row('stranger')).toMatch(/encrypts with [\da-f]{8}/);
    await open('queues/default');
    await textOf(page.getByRole('main')).toMatch(/no secret.*waiting for a secret: greet/);

    await open(`tasks/${id}`);
    await textOf(card('Input')).toBe('Input encrypted');
    await startWorker({ tasks: [greet], encryption });
    await textOf(card('Result')).toBe('Result encrypted');
    await textOf(card('Output')).toContain('a secret that this server lacks');
    expect(await page.getByRole('alert').count()).toBe(0);
  });
});
