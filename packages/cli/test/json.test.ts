import { Readable } from 'node:stream';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { readJsonArray } from '../src/import/json-array.js';
import { readJsonLines } from '../src/import/json-lines.js';
import { inputsOf } from './inputs.js';

async function read(reader: typeof readJsonArray, text: string, chunkSize: number) {
  const chunks = text.match(new RegExp(`[^]{1,${chunkSize}}`, 'g')) ?? [];
  const values = [];
  for await (const { value } of reader(Readable.from(chunks))) values.push(value);
  return values;
}

const tricky = fc.string({ unit: fc.constantFrom(...Array.from('a"\\[]{},\n')) });
const { value } = fc.letrec((tie) => ({
  value: fc.oneof(
    { depthSize: 'small' },
    tricky,
    fc.integer(),
    fc.constantFrom(null, true, 1.5),
    fc.array(tie('value'), { maxLength: 3 }),
    fc.dictionary(tricky, tie('value'), { maxKeys: 3 }),
  ),
}));

test('both readers give back any values, however the text is cut into chunks', async () => {
  await fc.assert(
    fc.asyncProperty(fc.array(value), fc.integer({ min: 1, max: 20 }), fc.nat(2), async (values, size, indent) => {
      expect(await read(readJsonArray, JSON.stringify(values, null, indent), size)).toEqual(values);
      expect(await read(readJsonLines, values.map((each) => JSON.stringify(each)).join('\n'), size)).toEqual(values);
    }),
    { seed: 1, numRuns: 200 },
  );
});

test('a damaged array is accepted only if JSON.parse accepts it', async () => {
  const damage = fc.constantFrom('', ...Array.from('[]{},"\\ 1'));
  await fc.assert(
    fc.asyncProperty(fc.array(value), fc.nat(), damage, async (values, position, character) => {
      const whole = JSON.stringify(values);
      const at = position % whole.length;
      const text = whole.slice(0, at) + character + whole.slice(at + 1);
      const expected = await Promise.resolve(text)
        .then(JSON.parse)
        .catch(() => undefined);
      const outcome = await read(readJsonArray, text, 7).catch((error) => error.code);
      expect(outcome).toEqual(Array.isArray(expected) ? expected : 'INVALID_INPUT');
    }),
    { seed: 1, numRuns: 1000 },
  );
});

test.each([
  ['rows.json', '\ufeff[\r\n{"a":1},\r\n\r\n{"a":2}\r\n]\r\n'],
  ['rows.jsonl', '\ufeff{"a":1}\r\n\r\n\ufeff{"a":2}'],
  ['rows', ' [{"a":1},{"a":2}]'],
  ['rows', '\n{"a":1}\n{"a":2}\n'],
])('%s: %j', async (name, content) => {
  expect(await inputsOf(name, content)).toEqual([{ a: 1 }, { a: 2 }]);
});

test.each([
  ['rows.json', '[\n1,\n{"a":}\n]', /line 3: the element that starts here is not valid JSON/],
  ['rows.json', '[\n1,\n]', /line 3: there is a comma too many/],
  ['rows.json', '[\n1,\n{"a":1}', /line 3: the file ends before the array does/],
  ['rows.json', '{"items":[1,2]}', /line 1: expected an array/],
  ['rows', '[1]\n[2]\n', /line 2: there is more after the end.*--format jsonl/],
  ['rows.jsonl', '{}\n\nnope\n', /line 3: the line is not valid JSON/],
  ['rows.jsonl', '{\n"a":1\n}', /line 1: .*jq -c/],
  ['rows.jsonl', '{"id":12345678901234567890}', /line 1: .*12345678901234567890.*Put it in quotes/],
  ['rows.jsonl', '{"n":1e999}', /line 1: .*too large to keep exactly/],
  ['rows.jsonl', `${'['.repeat(200)}${']'.repeat(200)}`, /line 1: .*nested more than 100 levels/],
  ['rows.xlsx', 'PK', /is a workbook. Save the sheet as CSV/],
])('%s: %j is refused', async (name, content, message) => {
  await expect(inputsOf(name, content)).rejects.toThrow(message);
});

test('long digits in text or in a fraction are no fault', async () => {
  const row = { id: '"12345678901234567890', share: 0.1234567890123456 };
  expect(await inputsOf('rows.jsonl', JSON.stringify(row))).toEqual([row]);
});

test.each(['rows.json', 'rows.jsonl'])('a row of %s that never ends is refused at the size limit', async (name) => {
  await expect(inputsOf(name, `["${'x'.repeat(9 * 2 ** 20)}`)).rejects.toThrow(/line 1: the row is larger/);
});
