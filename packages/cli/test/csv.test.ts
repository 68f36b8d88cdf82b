import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { inputsOf, planOf, type Options } from './inputs.js';

const CLEAN = 'id,name,note\n007,José,"a, b"\n2,Zoë,"two\nlines"\n';
const ROWS = [
  { id: '007', name: 'José', note: 'a, b' },
  { id: '2', name: 'Zoë', note: 'two\nlines' },
];

describe('a file as people save it gives the same tasks as a clean one', () => {
  test.each<[string, string | Buffer, Options?]>([
    ['clean', CLEAN],
    ['byte-order mark', `\ufeff${CLEAN}`],
    ['CRLF', CLEAN.replace(/(?<!two)\n/g, '\r\n')],
    ['CR', `Customers in March\r\r${CLEAN.replace(/(?<!two)\n/g, '\r')}`],
    ['no final line break', CLEAN.trimEnd()],
    ['semicolons', 'id;name;note\n007;José;a, b\n2;Zoë;"two\nlines"\n'],
    ['tabs', 'id\tname\tnote\n007\tJosé\ta, b\n2\tZoë\t"two\nlines"\n'],
    ["Excel's sep line", 'sep=;\nid;name;note\n007;José;a, b\n2;Zoë;"two\nlines"\n'],
    ['blank rows', '\n\nid,name,note\n,,\n007,José,"a, b"\n \n2,Zoë,"two\nlines"\n,,\n\n'],
    ['a title', `Customers "new" in March\n\n${CLEAN}`],
    ['a title padded to the width of the sheet', `Customers,,\n,,\n${CLEAN}`],
    ['empty columns around it', ',id,name,note,,\n,007,José,"a, b",,\n,2,Zoë,"two\nlines"\n'],
    ['spaces after the commas', 'id, name, note\n007, José, "a, b"\n2, Zoë, "two\nlines"\n'],
    ['a preamble, with --header-line', `Exported,2030-01-31\nBy,finance\n${CLEAN}`, { headerLine: 3 }],
    [
      'a long preamble, with --header-line',
      `${'note\n'.repeat(20_000)}${CLEAN.replace(/,(?! )/g, ';')}`,
      { headerLine: 20_001 },
    ],
    ['no header, with --columns', CLEAN.slice(13), { columns: ['id', 'name', 'note'] }],
    ['UTF-16, with --encoding', Buffer.from(`\ufeff${CLEAN}`, 'utf16le'), { encoding: 'utf-16le' }],
    ['Windows-1252, with --encoding', Buffer.from(CLEAN, 'latin1'), { encoding: 'windows-1252' }],
  ])('%s', async (_, content, options) => {
    expect(await inputsOf('rows.csv', content, options)).toEqual(ROWS);
  });

  test('the signs in which Windows-1252 differs from Latin-1', async () => {
    const content = Buffer.from('price\n\x805 \x93net\x94\n', 'latin1');
    expect(await inputsOf('rows.csv', content, { encoding: 'windows-1252' })).toEqual([{ price: '€5 “net”' }]);
  });

  test.each(['\r\n', '\r', '\n', '\n\r'])('%j inside quotes is kept, wherever a chunk ends', async (inside) => {
    for (let length = 65_518; length < 65_532; length++) {
      const rows = [
        { id: 'x'.repeat(length), note: `a${inside}b` },
        { id: '2', note: inside },
      ];
      const content = `id,note\r\n${rows.map(({ id, note }) => `${id},"${note}"\r\n`).join('')}`;
      expect(await inputsOf('rows.csv', content, { delimiter: ',' })).toEqual(rows);
    }
  });

  test('a line is counted once, whatever ends it', async () => {
    await expect(inputsOf('rows.csv', 'id,note\r\n1,"a\r\nb\rc"\r\n2\r\n')).rejects.toThrow(
      /line 5: the row has 1 value/,
    );
  });

  test('a skipped title is mentioned', async () => {
    expect((await planOf('rows.csv', `Report\n\n${CLEAN}`)).rows.remark).toMatch(/1 line of title .* line 3/);
  });

  test('a stray semicolon does not split a single column', async () => {
    expect(await inputsOf('rows.csv', 'tag\na\nb;c\nd\n')).toEqual([{ tag: 'a' }, { tag: 'b;c' }, { tag: 'd' }]);
  });
});

describe('anything else is refused, with the line and the cause', () => {
  test.each<[string | Buffer, RegExp]>([
    [`${CLEAN}3,Al\n`, /line 5: the row has 2 values, for 3 column names on line 1/],
    [`${CLEAN}3,Al,a, b\n`, /line 5: the row has 4 values.*needs quotes/],
    [`${CLEAN}3,Al,"open\n4,Bo,x\n`, /line 5: a quote is opened and never closed/],
    [`${CLEAN}3,Al,5" disk\n`, /line 5: there is a quote in the middle/],
    [`${CLEAN}3,Al,"open\n4,Bo,"x"\n`, /line 5: a quoted value is not closed/],
    [CLEAN + CLEAN, /line 5: this row repeats the column names/],
    ['a,b,a\n1,2,3\n', /line 1: two columns are named "a"/],
    ['a,,c\n1,2,3\n', /line 2: column 2 has a value, but no name on line 1/],
    ['1,ann@example.com\n2,bo@example.com\n', /line 1: expected column names.*--columns/],
    ['name\nDoe, John\nRoe, Jane\n', /line 2: the row has 2 values/],
    ['name,\nann,x\nbo,y\n', /line 2: column 2 has a value, but no name/],
    ['New customers\n\nemail\na@example.com\n', /line 1: this could be a title/],
    ['a,b;c\nd,e;f\n', /line 1: the delimiter could be "," or ";"/],
    ['item,cost\na,1\nb,2\nTotal,3\n', /line 4: the last row seems to be a total/],
    ['item,mass\n,kg\na,1\nb,2\n', /line 2: this row seems to hold the units/],
    ['```csv\nemail\na@example.com\n```\n', /line 1: this is a Markdown fence/],
    [Buffer.from(CLEAN, 'latin1'), /line 2: this is not utf-8 text.*--encoding/],
    [Buffer.from('id,name\n1,Al\n', 'utf16le'), /line 1: this is not CSV text/],
  ])('%j', async (content, message) => {
    await expect(inputsOf('rows.csv', content)).rejects.toThrow(message);
  });

  test('a quote that is left open does not swallow a large file', async () => {
    const content = `a,b\n1,"open\n${'2,plain\n'.repeat(1_200_000)}`;
    await expect(inputsOf('rows.csv', content)).rejects.toThrow(/line 2: the row is larger than the limit/);
  });

  test('--all-rows takes what looks like a total', async () => {
    expect(await inputsOf('rows.csv', 'firm,staff\nAcme,1\nTotal,3\n', { allRows: true })).toHaveLength(2);
  });
});

test('lines are counted right across chunks, whichever byte a chunk ends on', async () => {
  for (const padding of ['', 'x', 'xx', 'xxx', 'xxxx', 'xxxxx']) {
    const content = `a${padding},b\r\n${'é,1\r\n'.repeat(12_000)}short\r\n`;
    await expect(inputsOf('rows.csv', content)).rejects.toThrow(/line 12002: the row has 1 value/);
  }
});

test('a column named __proto__ is only a column', async () => {
  const [row] = await inputsOf('rows.csv', '__proto__,b\nx,y\n');
  expect(Object.entries(row as object).flat()).toEqual(['__proto__', 'x', 'b', 'y']);
});

test('any quoted values come back as they were, with any delimiter', async () => {
  const cell = fc.string({ unit: fc.constantFrom(...Array.from('x,;|\t"\n é😀')) }).map((text) => `v${text}`);
  const table = fc.array(fc.tuple(cell, cell, cell), { maxLength: 8 });
  await fc.assert(
    fc.asyncProperty(table, fc.constantFrom(',', ';', '\t'), async (rows, delimiter) => {
      const lines = [['a', 'b', 'c'], ...rows.map((cells) => cells.map((text) => `"${text.replaceAll('"', '""')}"`))];
      const inputs = await inputsOf('rows.csv', lines.map((cells) => cells.join(delimiter)).join('\n'));
      expect(inputs).toEqual(rows.map(([a, b, c]) => ({ a, b, c })));
    }),
    { seed: 1, numRuns: 150 },
  );
});
