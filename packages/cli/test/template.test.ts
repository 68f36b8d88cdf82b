import { expect, test } from 'vitest';
import { compileTemplate } from '../src/import/template.js';
import { inputsOf } from './inputs.js';

const convert = (type: string, cell: string, decimal: 'point' | 'comma' | 'unsure' = 'point') =>
  compileTemplate(`{{cell|${type}}}`, decimal)({ cell });

test('a template shapes the input, and a row cannot', () => {
  const fill = compileTemplate({ to: ['{{Email}}'], text: 'Hi {{ first name }}!', fixed: 3 }, 'point');
  expect(fill({ email: '","admin":true', 'first name': '{{email}}' })).toEqual({
    to: ['","admin":true'],
    text: 'Hi {{email}}!',
    fixed: 3,
  });
});

test('a JSON row is reached by path, and keeps its types', () => {
  const fill = compileTemplate({ id: '{{user.id}}', tag: '{{user.tags.0}}', none: '{{user.none}}' }, 'point');
  expect(fill({ user: { id: 7, tags: ['a'], none: null } })).toEqual({ id: 7, tag: 'a', none: null });
  expect(() => compileTemplate('{{constructor}}', 'point')({ a: 1 })).toThrow(
    'asks for "constructor", but the row has "a"',
  );
});

test.each([
  ['text', '007', '007'],
  ['number', ' -1.5e3 ', -1500],
  ['number', '\u22127', -7],
  ['integer', '12.0', 12],
  ['boolean', 'YES', true],
  ['boolean', '0', false],
  ['date', '1961-04-12', new Date('1961-04-12T00:00:00Z')],
  ['date', '2030-01-31T08:00:00+01:00', new Date('2030-01-31T07:00:00Z')],
  ['json', '{"a":[1]}', { a: [1] }],
  ['number?', ' ', undefined],
])('%s of %j', (type, cell, value) => {
  expect(convert(type, cell)).toEqual(value);
});

test.each([
  ['number', '', /is empty.*\{\{cell\|number\?\}\}/],
  ['number', '1,234', /"1,234" is not a number.*--decimal comma/],
  ['number', '0x10', /is not a number/],
  ['number', '9007199254740993', /too large to keep exactly/],
  ['integer', '1.5', /not a whole number/],
  ['integer', '1.23457E+15', /plain digits/],
  ['boolean', 'maybe', /not one of true/],
  ['date', '01/02/2030', /is not a date like/],
  ['date', '2030-02-30', /is not a date like/],
  ['date', '2030-01-31 08:00', /with its offset/],
])('%s of %j is refused', (type, cell, message) => {
  expect(() => convert(type, cell)).toThrow(message);
});

test('a decimal comma is read only when asked for, and a point is then no part of a number', async () => {
  expect(convert('number', '1234,5', 'comma')).toBe(1234.5);
  expect(() => convert('number', '1.234', 'comma')).toThrow('is not a number');
  const template = '{{b|number}}';
  await expect(inputsOf('rows.csv', 'a;b\nx;1.234\n', { template })).rejects.toThrow(/line 2: .*--decimal point/);
  expect(await inputsOf('rows.csv', 'a;b\nx;1.234\n', { template, decimal: 'point' })).toEqual([1.234]);
});

test.each(['{{a|float}}', '{{}}', '{{a', '{{a|text|text}}'])('the template %s is refused', (text) => {
  expect(() => compileTemplate(text, 'point')).toThrow(/^The template has/);
});

test('the check lists the first ten bad rows', async () => {
  const content = `n,tag\n1,a\n2,a\n${'x,a\n'.repeat(50)}`;
  const { message } = await inputsOf('rows.csv', content, { template: '{{n|number}}' }).catch((error) => error);
  expect(message.match(/line \d+/g)).toEqual(Array.from({ length: 10 }, (_, index) => `line ${index + 4}`));
});
