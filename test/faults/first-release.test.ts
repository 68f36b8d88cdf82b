import { createWorker } from 'drovermq';
import { describe, expect, onTestFinished, test } from 'vitest';
import { openFleet } from '../admin/fleet.js';
import { useFleet } from '../support/fleet.js';
import { runChaos } from './harness/chaos.js';
import {
  buildFirstRelease,
  canBuildFirstRelease,
  loadFirstServer,
  loadRelease,
  NO_HISTORY,
} from './harness/releases.js';
import { LIMIT, PLAN, sortsOf } from './plan.js';

// CI skips no test: there the build fails with the same message.
const isSkipped = !process.env.CI && !canBuildFirstRelease();
if (isSkipped) console.warn(`The tests of a rolling upgrade are skipped. ${NO_HISTORY}`);

describe.skipIf(isSkipped)('the first release', { timeout: LIMIT }, () => {
  test('keeps its guarantees while a fleet is upgraded one by one, and goes back, through faults', async () => {
    const { violations, tally, faults } = await runChaos({
      ...PLAN,
      release: 'rolling',
      // One comes after each replacement, so these are quick ones. None excuses a rerun on every worker.
      uses: (name) => /SIGKILL of a worker|SIGSTOP of a (producer|scheduler)|connections cut|dropped|FLUSH/.test(name),
    });
    expect(violations.slice(0, 5), JSON.stringify(faults)).toEqual([]);
    expect(tally.handedOver, 'workflows that both releases worked on').toBeGreaterThan(0);
    expect([...tally.kinds]).toEqual(expect.arrayContaining(['ordered', 'sized', 'rated', 'keyRated', 'adopted']));
  });

  test("fails today's guarantees, with no fault at all", async () => {
    const lanes = ['bulk', 'rated', 'keyRated', 'adopted'] as const;
    const { violations } = await runChaos({ ...PLAN, release: 'first', lanes, rounds: 3, uses: () => false });
    expect(sortsOf(violations)).toEqual(
      expect.arrayContaining([
        'standing: saga',
        'effects: saga',
        'awaited: bulk',
        'lost: adopted',
        'rate: queue',
        'rate: key',
      ]),
    );
  });
});

describe.skipIf(isSkipped)('the first release, as a second copy in one process', { timeout: LIMIT }, () => {
  const fleet = useFleet();
  const load = () => buildFirstRelease().then(() => loadRelease('first'));
  const refusal = (what) =>
    expect.objectContaining({ code: 'INCOMPATIBLE', message: expect.stringContaining(`${what} comes from another`) });

  test('defines tasks that a worker runs', async () => {
    const double = (await load()).defineTask({ name: 'double', run: (n: number) => 2 * n });
    await fleet.worker({ tasks: [double] });
    const producer = fleet.producer();
    expect(await producer.result(await producer.enqueue(double, 21))).toBe(42);
  });

  test('has a server that refuses a token without data, and stays shut while that is the only one', async () => {
    const first = (await load()).createAdmin(fleet.redis.options);
    const server = (await loadFirstServer()).createServer(fleet.redis.options);
    onTestFinished(() => Promise.all([server.stop(), first.close()]).then(() => {}));
    await first.queues.create('mail');
    const statusWith = async (token?: string) => {
      const headers = token ? { authorization: `Bearer ${token}` } : undefined;
      return (await server.fetch(new Request('http://localhost/api/v1/tasks', { headers }))).status;
    };
    const { tokens } = openFleet(fleet.redis.options).admin;
    const { token } = await tokens.create({ name: 'bare', role: 'admin', data: false });
    expect([await statusWith(), await statusWith(token)]).toEqual([401, 401]);
    expect(await statusWith((await tokens.create({ name: 'full', role: 'viewer' })).token)).toBe(200);
  });

  test('makes workflows and pools that a worker refuses before it can fail their tasks', async () => {
    const { createPool, defineWorkflow } = await load();
    const order = defineWorkflow({ name: 'order', steps: (w) => [w.step('pay', () => {})] });
    expect(() => createWorker({ tasks: [order] })).toThrow(refusal('Workflow "order"'));
    const images = createPool({ name: 'images', module: new URL('../pools/fixtures/tasks.js', import.meta.url) });
    expect(() => createWorker({ pools: [images] })).toThrow(refusal('Pool "images"'));
  });
});
