import fc from 'fast-check';
import { beforeEach, expect, test, vi } from 'vitest';
import { formatData } from '../src/terminal/values.js';
import { formatLogLine } from '../src/terminal/logger.js';
import { ProgressBar } from '../src/terminal/progress-bar.js';
import { formatDetails, formatTable } from '../src/terminal/table.js';
import { formatSpan, printable } from '../src/terminal/text.js';

const COLOURED = '\x1b[31mred\x07\x9b2J\r\u202e';
const CONTROLS = /[^\P{Cc}\n]|\u202e/u;

beforeEach(() => void vi.stubEnv('FORCE_COLOR', '0'));

test("users' text reaches the terminal only as text", () => {
  const err = { name: 'Error', message: COLOURED, stack: `    at ${COLOURED}` };
  for (const output of [
    formatTable([COLOURED], { name: (name) => name }),
    formatDetails({ Name: COLOURED }),
    formatData({ [COLOURED]: COLOURED }),
    formatData(new Map([[COLOURED, new Error(COLOURED)]])),
    formatLogLine({ level: 'error', time: '2030-01-31T08:00:00Z', msg: COLOURED, err, [COLOURED]: COLOURED }),
  ]) {
    expect(output).toContain('red');
    expect(output).not.toMatch(CONTROLS);
  }
});

test('a line break in a value cannot forge a row or a log line', () => {
  expect(formatTable(['a\nb'], { name: (name) => name })).toBe('NAME\na\\nb');
  const line = formatLogLine({ level: 'info', time: '2030-01-31T08:00:00Z', msg: 'task started', task: 'a\nb', n: 1 });
  expect(line).toMatch(/^\d\d:\d\d:00 info  task started task="a\\nb" n=1$/);
});

test('escaped JSON means the same', () => {
  const text = fc.string({
    unit: fc.oneof(fc.constantFrom(...Array.from(COLOURED)), fc.string({ unit: 'binary', maxLength: 1 })),
  });
  fc.assert(
    fc.property(text, (value) => JSON.parse(printable(JSON.stringify(value))) === value),
    { seed: 1 },
  );
});

test('columns line up, with numbers to the right and wide characters counted twice', () => {
  const rows = [
    { name: '邮件', waiting: 1234, note: undefined },
    { name: 'reports', waiting: 5, note: 'slow' },
  ];
  const table = formatTable(rows, { queue: (row) => row.name, n: (row) => row.waiting, note: (row) => row.note });
  expect(table.split('\n')).toEqual(['QUEUE        N  NOTE', '邮件     1,234  -', 'reports      5  slow']);
});

test.each([
  ['￥', 2],
  ['👩‍👩‍👧', 2],
  ['e\u0301', 1],
  ['a\u200bb', 2],
  ['\x1b[1m', '\\u001b[1m'.length],
])('%j takes %i columns', (text, width) => {
  const table = formatTable([text], { 'ten across': (row) => row, end: () => '|' });
  expect(table.split('\n')[1]).toBe(`${printable(text)}${' '.repeat(10 - width)}  |`);
});

test('data is JSON where JSON is exact', () => {
  expect(formatData({ a: [1, 'b'] })).toBe('{"a":[1,"b"]}');
  expect(formatData({ n: 5n })).toBe('{ n: 5n }');
});

test('spans have two units at most', () => {
  expect([850, 42_900, 192_000, 3_601_000, 187_500_000].map(formatSpan)).toEqual([
    '850ms',
    '42s',
    '3m12s',
    '1h',
    '2d4h',
  ]);
});

test.each([true, false])('the progress bar is drawn only on a terminal (%s)', (isTTY) => {
  let drawn = '';
  const bar = new ProgressBar('Checking', { isTTY, write: (text) => (drawn += text) });
  bar.update(1500, 0.5);
  bar.clear();
  expect(drawn).toBe(isTTY ? `\rChecking ${'█'.repeat(12)}${'░'.repeat(12)} 50%  1,500 rows\x1b[K\r\x1b[K` : '');
});
