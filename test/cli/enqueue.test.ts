import { execFile } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { expect, test } from 'vitest';
import { ROOT } from '../support/processes.js';
import { freePort, useRedis } from '../support/redis.js';
import { BIN, commandOn, scratchFolder, TASKS } from './command.js';

const redis = useRedis();
const { drover, text, json, start, serveTasks } = commandOn(redis);
const inputsIn = async (queue: string) =>
  (await json('task', 'list', '--queue', queue, '--limit', '10000')).items.map(
    ({ inputPreview }: { inputPreview: string }) => JSON.parse(inputPreview),
  );

/** Runs a shell script that has the command as `drover`. Its pipes are not what Node gives the programs that it starts. */
const shell = (script: string) =>
  promisify(execFile)('sh', ['-c', `drover() { "$NODE" --import tsx "$BIN" "$@"; }; ${script}`], {
    cwd: ROOT,
    env: {
      ...process.env,
      NODE: process.execPath,
      BIN,
      REDIS_URL: redis.url,
      DROVER_NAMESPACE: redis.namespace,
    },
  });

test('a task is stored with its options, now or for later, and dequeued by its UUID', async () => {
  const id = await text('enqueue', 'sum', '{"x":1}', '-q', 'math', '--priority', '-5', '--meta', 'by=a=b');
  expect(await json('task', 'show', id)).toMatchObject({
    state: 'waiting',
    input: { x: 1 },
    priority: -5,
    meta: { by: 'a=b' },
  });
  const later = await text('enqueue', 'sum', '1', '-q', 'math', '--at', '2099-01-31T08:00:00+01:00');
  expect(await json('task', 'show', later)).toMatchObject({
    state: 'scheduled',
    nextRunAt: '2099-01-31T07:00:00.000Z',
  });
  const { id: soon } = await json('enqueue', 'sum', '1', '-q', 'math', '--in', '1h');
  expect(await json('task', 'show', soon)).toMatchObject({ state: 'scheduled' });

  expect(await drover('dequeue', id)).toMatchObject({ code: 0, stdout: 'cancelled\n' });
  expect(await drover('dequeue', id)).toMatchObject({ code: 4, stdout: 'finished\n' });
  const unknown = id.replace(/^.{8}/, '00000000');
  expect(await drover('dequeue', unknown)).toMatchObject({ code: 3, stdout: 'not-found\n' });
});

test('--wait prints the result, and its exit code tells failure from timeout', async () => {
  expect(await drover('enqueue', 'sum', '{"x":1,"y":2}')).toMatchObject({
    code: 2,
    stderr: expect.stringMatching(/queue/),
  });
  await serveTasks();
  expect(await json('enqueue', 'sum', '{"x":1,"y":2}', '--wait')).toEqual({ id: expect.any(String), result: 3 });
  const failed = await drover('enqueue', 'fail', '"no luck"', '--wait', '--json');
  expect(failed).toMatchObject({ code: 1, stdout: '' });
  expect(JSON.parse(failed.stderr).error).toMatchObject({
    code: 'TASK_FAILED',
    message: expect.stringContaining('no luck'),
  });
  expect(await drover('enqueue', 'hang', 'null', '--wait-timeout', '50ms')).toMatchObject({ code: 7 });
});

test('--every and --cron make one series however often they are run', async () => {
  const every = ['enqueue', 'tick', '-q', 'ticks', '--every', '1h'];
  const id = await text(...every);
  expect(await text(...every)).toBe(id);
  await text(
    'enqueue',
    'report',
    '-q',
    'ticks',
    '--cron',
    '0 8 * * 1-5',
    '--timezone',
    'Europe/Oslo',
    '--name',
    'daily',
  );
  expect(await text('schedule', 'list')).toMatch(/daily +report +ticks +0 8 \* \* 1-5 \(Europe\/Oslo\)/);
  expect(await text('dequeue', id)).toBe('cancelled');
  expect((await json('schedule', 'list')).items).toHaveLength(1);
});

test.each([
  [['{x:1}'], /The input is not valid JSON/],
  [['1', '--in', '30'], /--in must be a duration with its unit, such as 30s/],
  [['1', '--at', '2030-01-31 08:00'], /--at must be a time with its offset/],
  [['1', '--in', '1s', '--at', '2030-01-31T08:00:00Z'], /cannot be used with/],
  [['1', '--priority', '1.5'], /--priority must be a whole number/],
  [['1', '--every', '1h', '--wait'], /--wait is for a single task or many .*, not a series/],
  [['1', '--overlap', 'allow'], /--overlap is for a series/],
  [['1', '--cron', '0 0 30 2 *'], /0 0 30 2/],
  [['1', '--file', 'rows.csv'], /input on the command line, and --file too/],
  [['--file', 'missing.csv'], /Cannot read missing.csv/],
  [['--file', ROOT], /Cannot read/],
  [['1', '--reddis=redis://:hunter2@host'], /unknown option '--reddis=redis:\/\/\*\*\*@host'/],
])('%j is refused, and nothing is written', async (args, message) => {
  expect(await drover('enqueue', 'sum', '-q', 'math', ...args)).toMatchObject({
    code: 2,
    stderr: expect.stringMatching(message),
  });
  expect(await redis.keys()).toEqual([]);
});

test('with Redis away it exits 5, and says that nothing was written', async () => {
  const { code, stderr } = await drover(
    'enqueue',
    'sum',
    '1',
    '-q',
    'math',
    '--redis',
    `redis://127.0.0.1:${await freePort()}`,
  );
  expect({ code, stderr }).toMatchObject({ code: 5, stderr: expect.stringContaining('Nothing was written') });
});

test('a file becomes its tasks, in order, through a template', async () => {
  const folder = scratchFolder();
  const rows = Array.from({ length: 2500 }, (_, n) => ({ n, label: `row ${n}` }));
  const file = folder.write(
    'rows.csv',
    `\ufeffNumbers for March\r\n\r\nN;Note\r\n${rows.map(({ n }) => `${n};-\r\n`).join('')}`,
  );
  const template = folder.write('template.json', '{"n":"{{n|integer}}","label":"row {{n}}"}');
  const outcome = await json('enqueue', 'count', '-q', 'rows', '--file', file, '--template', `@${template}`);
  expect(outcome).toEqual({ task: 'count', queue: 'rows', enqueued: 2500 });
  expect(await inputsIn('rows')).toEqual(rows);
});

test('a bad last row enqueues nothing', async () => {
  const file = scratchFolder().write('rows.jsonl', `${'{"a":1}\n'.repeat(3000)}{"a":\n`);
  const { code, stderr } = await drover('enqueue', 'count', '-q', 'rows', '--file', file);
  expect({ code, stderr }).toMatchObject({ code: 2, stderr: expect.stringContaining('line 3001') });
  expect(await redis.keys()).toEqual([]);
});

test('an import that fills Redis says where to go on, and going on from there leaves each row once', async () => {
  const file = scratchFolder().write('rows.jsonl', Array.from({ length: 8000 }, (_, n) => n).join('\n'));
  const args = ['enqueue', 'count', '-q', 'rows', '--file', file];
  const used = Number(/used_memory:(\d+)/.exec(await redis.client.info('memory'))?.[1]);
  await redis.client.config('SET', 'maxmemory', used + 1_200_000);
  const { code, stderr } = await drover(...args).finally(() => redis.client.config('SET', 'maxmemory', 0));
  const [, skip = ''] = /--skip (\d+)/.exec(stderr) ?? [];
  expect({ code, stderr }).toMatchObject({ code: 1, stderr: expect.stringContaining('maxmemory') });
  expect(await text('task', 'count')).toBe(skip);
  await text(...args, '--skip', skip);
  expect(await inputsIn('rows')).toEqual(Array.from({ length: 8000 }, (_, n) => n));
});

test('--unique makes an import safe to repeat, and --in delays every row', async () => {
  const args = ['enqueue', 'mail', '-q', 'rows', '-f', scratchFolder().write('rows.csv', 'id\na\nb\n'), '--in', '1h'];
  const ids = await text(...args, '--unique', '{{id}}', '--ids');
  expect(await text(...args, '--unique', '{{id}}', '--ids')).toBe(ids);
  expect(await text('task', 'count', '--state', 'scheduled')).toBe('2');
  expect(await drover(...args, '--unique', 'same')).toMatchObject({ code: 2 });
});

test("--module checks rows against the task's schema, and knows its queue", async () => {
  const file = scratchFolder().write('rows.csv', 'x,y\n1,2\n');
  const args = ['enqueue', 'sum', '--module', TASKS, '--file', file];
  expect(await drover(...args)).toMatchObject({ code: 2, stderr: expect.stringMatching(/line 2: Invalid input: x: /) });
  await text(...args, '--template', '{"x":"{{x|number}}","y":"{{y|number}}"}');
  expect(await inputsIn('math')).toEqual([{ x: 1, y: 2 }]);
});

test('a socket on stdin is read to its end, and one that stays silent makes one task, with a remark', async () => {
  const enqueue = (queue: string, ...flags: string[]) => start(['enqueue', 'a', '-q', queue, ...flags]);
  const all = [enqueue('fed'), enqueue('closed'), enqueue('told', '--no-input'), enqueue('silent')];
  all[0]!.child.stdin.end('[1,2]');
  all[1]!.child.stdin.end();
  expect(await Promise.all(all.map(({ exited }) => exited))).toEqual([0, 0, 0, 0]);
  expect(all.map(({ stderr }) => stderr.includes('stayed silent'))).toEqual([false, false, false, true]);
  expect(await inputsIn('fed')).toEqual([1, 2]);
  expect(await text('task', 'count')).toBe('5');
});

test('an empty pipe is one task without input, unless a flag is for rows', async () => {
  await Promise.all([shell(': | drover enqueue a -q cron'), shell(`: | drover enqueue a -q none --unique '{{id}}'`)]);
  expect([await text('task', 'count'), await text('task', 'count', '-q', 'cron')]).toEqual(['1', '1']);
});

test('--wait takes piped rows only with --file -, since slow ones would be taken for none', async () => {
  const { stderr } = await shell('echo [1,2] | drover enqueue a -q piped --wait-timeout 1s').catch((error) => error);
  expect(stderr).toContain('add --file -');
  expect(await text('task', 'count')).toBe('0');
});

test('a silent pipe is waited for, with a word of why, unless a flag is for one task', async () => {
  const [hint, id] = ['hint', 'id'].map((name) => join(scratchFolder().path, name));
  const until = (file?: string) => `until [ -s '${file}' ]; do sleep 0.05; done`;
  const [, impatient] = await Promise.all([
    shell(`{ ${until(hint)}; printf 'name\\nann\\n'; } | drover enqueue a -q slow 2> '${hint}'`),
    shell(`${until(id)} | { drover enqueue a -q open --debounce k --debounce-wait 1h; echo $?; } > '${id}'`),
  ]);
  expect(impatient.stderr).toContain('stayed silent');
  expect(readFileSync(hint!, 'utf8')).toContain('--no-input');
  expect(await inputsIn('slow')).toEqual([{ name: 'ann' }]);
  expect(await text('task', 'count', '-q', 'open')).toBe('1');
});

test('--dry-run prints the inputs, and ends quietly when its reader does', async () => {
  const file = scratchFolder().write('rows.csv', `id\n${'007\n'.repeat(50_000)}`);
  expect(await shell(`drover enqueue a --dry-run --file '${file}' | head -n 1`)).toEqual({
    stdout: '{"id":"007"}\n',
    stderr: '',
  });
  expect(await redis.keys()).toEqual([]);
});
