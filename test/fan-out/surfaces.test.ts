import { defineTask, PermanentError } from 'drovermq';
import { describe, expect, test, vi } from 'vitest';
import { openServer } from '../admin/http.js';
import { commandOn, scratchFolder } from '../cli/command.js';
import { useFleet } from '../support/fleet.js';
import { countsOf, numbers } from './support.js';

const fleet = useFleet();
const { drover, text, json } = commandOn(fleet.redis);

const row = defineTask({
  name: 'row',
  queue: 'rows',
  run({ n }: { n: number }) {
    if (n < 0) throw new PermanentError('The password is hunter2.');
    return n * 2;
  },
});
const UUID = /[\da-f-]{36}/;

describe('the command', () => {
  const fileOf = (values: number[]) => scratchFolder().write('rows.csv', ['n', ...values].join('\n'));
  const enqueue = (values: number[], ...flags: string[]) =>
    drover('enqueue', 'row', '-q', 'rows', '--file', fileOf(values), '--template', '{"n":"{{n|integer}}"}', ...flags);

  test('--file --wait prints the counts, and exits 1 unless every child has completed', async () => {
    await fleet.worker({ tasks: [row] });
    expect(await enqueue([1, 2], '--wait')).toMatchObject({ code: 0, stdout: '2 of 2 completed\n' });
    const { code, stdout, stderr } = await enqueue([1, -2, 3], '--wait', '--json');
    const { id, result } = JSON.parse(stdout);
    expect([code, result]).toEqual([1, countsOf({ completed: 2, failed: 1 })]);
    expect(JSON.parse(stderr).error).toMatchObject({ code: 'TASK_FAILED', id });

    const { items } = await json('task', 'list', '--parent', id, '--state', 'failed');
    expect(items).toMatchObject([{ inputPreview: '{"n":-2}' }]);
    expect(await text('task', 'show', id)).toMatch(/row \(a fan-out\)[^]*█{24} 3 of 3 ended, 1 failed/);
    expect(await text('task', 'show', items[0].id)).toContain(`${id}, at index 1`);
    expect(await text('task', 'list', '--state', 'completed')).toContain('(fan-out: 3 of 3 ended, 1 failed)');

    await text('task', 'delete', items[0].id);
    expect(await text('task', 'children', id)).toMatch(/0 +\S+ +completed +2\n.*failed +PermanentError: The password/);
    expect(await json('task', 'children', id, '--state', 'failed')).toMatchObject({ items: [{ index: 1 }] });
  });

  test('gives each child its key and options, and leaves them when the wait times out', async () => {
    const flags = ['--key', 'k{{n}}', '--priority', '3', '--ids', '--wait-timeout', '1s'];
    const { code, stdout, stderr } = await enqueue([1, 2], ...flags);
    const parentId = UUID.exec(stderr)![0];
    expect([code, stderr]).toEqual([7, expect.stringContaining(`Fan-out ${parentId} goes on`)]);
    const children = await Promise.all(
      stdout
        .trim()
        .split('\n')
        .map((id) => fleet.producer().get(id)),
    );
    expect(children).toMatchObject([1, 2].map((n) => ({ input: { n }, key: `k${n}`, priority: 3, parentId })));
  });

  test('shows its progress in plain lines, and Ctrl-C leaves the children and says the id', async () => {
    const ended = enqueue([1, 2], '--wait');
    // The command runs in this process, with these two already replaced.
    const [written, listened] = [vi.spyOn(process.stderr, 'write'), vi.spyOn(process, 'on')];
    await expect.poll(() => written.mock.calls.join()).toContain('0 of 2 completed\n');
    for (const [signal, listener] of listened.mock.calls) if (signal === 'SIGINT') listener();
    const { code, stderr } = await ended;
    const id = UUID.exec(stderr)![0];
    expect([code, stderr]).toEqual([130, expect.stringContaining(`Interrupted. Fan-out ${id} goes on`)]);
    await fleet.worker({ tasks: [row] });
    expect(await fleet.producer().result(id)).toEqual(countsOf({ completed: 2 }));
  });

  test('refuses what a fan-out does not take, and a bad row, before it writes anything', async () => {
    const refusal = (pattern: RegExp) => ({ code: 2, stderr: expect.stringMatching(pattern) });
    expect(await enqueue([1], '--wait', '--unique', '{{n}}')).toMatchObject(refusal(/take no --unique/));
    expect(await enqueue([1], '--wait', '--in', '1h')).toMatchObject(refusal(/take no --in/));
    expect(await enqueue([1, 2.5], '--wait')).toMatchObject(refusal(/Nothing was enqueued/));
    expect(await json('task', 'count')).toEqual({ count: 0 });
  });
});

describe('HTTP', () => {
  test('makes a fan-out, pages its children, and shows only their states to a caller without data', async () => {
    const settled: unknown[] = [];
    const done = defineTask({ name: 'done', run: (input: unknown) => void settled.push(input) });
    await fleet.worker({ tasks: [row, done] });
    const { call } = openServer(fleet.redis.options);
    const inputs = [...numbers(4)].map((n) => ({ n: n === 1 ? -1 : n }));
    const created = await call('POST tasks/fan-out', { body: { task: 'row', inputs, onSettled: { task: 'done' } } });
    const [{ id }, counts] = [created.body, countsOf({ completed: 3, failed: 1 })];
    expect([created.status, (await call(`GET tasks/${id}/result`)).body]).toEqual([201, { result: counts }]);
    await expect.poll(() => settled).toMatchObject([{ id, ...counts }]);

    const page = (await call(`GET tasks/${id}/children?state=completed&limit=2`)).body;
    expect(page.items).toMatchObject([0, 2].map((index) => ({ index, result: index * 2 })));
    const rest = (await call(`GET tasks/${id}/children?state=completed&cursor=${page.cursor}`)).body;
    expect(rest).toEqual({ items: [expect.objectContaining({ index: 3 })] });
    expect((await call(`GET tasks/count?parent=${id}&state=failed`)).body).toEqual({ count: 1 });
    expect((await call(`GET tasks/${id}/children?state=waiting`)).status).toBe(400);
    expect((await call(`GET tasks/${page.items[0].id}/children`)).body.error.message).toMatch(/is not a fan-out/);

    const blind = openServer({
      ...fleet.redis.options,
      authorize: () => ({ role: 'viewer', name: 'ada', data: false }),
    });
    const { items } = (await blind.call(`GET tasks/${id}/children`)).body;
    expect(items[1]).toMatchObject({ state: 'failed', error: { name: 'PermanentError' } });
    expect(JSON.stringify(items)).not.toMatch(/hunter2|result/);
    expect((await blind.call(`GET tasks/${id}`)).body).toMatchObject({ fanOut: { writing: false }, progress: counts });
  });
});
