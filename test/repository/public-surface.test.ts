import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { ROOT } from '../support/processes.js';
import { ENTRIES } from './checkout.js';
import { useCompiler } from './compiler.js';

const compiler = useCompiler();

// A name that has been released is a promise. After adding one on purpose: scripts/test public-surface --update
test('each entry exports what public-surface.txt lists', async () => {
  const { program, checker } = compiler.shipped();
  const sections = [];
  for (const { name, source } of ENTRIES) {
    const module = checker.getSymbolAtLocation(program.getSourceFile(join(ROOT, source))!)!;
    const values = Object.keys(await import(join(ROOT, source))).sort();
    const types = checker
      .getExportsOfModule(module)
      .filter((symbol) => !values.includes(symbol.name))
      .map((symbol) => symbol.name)
      .sort();
    sections.push(
      [name, ...values.map((value) => `  ${value}`), ...types.map((type) => `  type ${type}`), ''].join('\n'),
    );
  }
  await expect(sections.join('\n')).toMatchFileSnapshot('public-surface.txt');
});

test('docs/exports.md names every export', () => {
  const page = readFileSync(join(ROOT, 'docs/exports.md'), 'utf8');
  const names = readFileSync(new URL('public-surface.txt', import.meta.url), 'utf8').match(/(?<=^ {2}(type )?)\w+$/gm)!;
  expect(names).toContain('createProducer');
  expect(names.filter((name) => !new RegExp(`\`${name}[\`<]`).test(page))).toEqual([]);
});
