import { mkdirSync, mkdtempSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { ROOT } from '../support/processes.js';
import { find, read } from './checkout.js';
import { useCompiler } from './compiler.js';

const compiler = useCompiler();
let scratch: string;

beforeAll(() => {
  scratch = mkdtempSync(join(tmpdir(), 'drover-docs-'));
  // Node looks in each parent folder, so a block finds the root's dependencies and those of the tests.
  symlinkSync(join(ROOT, 'node_modules'), join(scratch, 'node_modules'));
  mkdirSync(join(scratch, 'blocks'));
  symlinkSync(join(ROOT, 'test/node_modules'), join(scratch, 'blocks/node_modules'));
  writeFileSync(join(scratch, 'package.json'), '{ "type": "module" }');
});
afterAll(() => rmSync(scratch, { recursive: true }));

/** Each block becomes a file in which its lines keep their numbers. */
function errorsInPage(page: string, markdown: string): string {
  const blocks = [...markdown.matchAll(/^ *```(?:ts|typescript)\b.*\n([^]*?)^ *```$/gm)].map((match, index) => {
    const file = join(scratch, 'blocks', `${page}.${index + 1}.ts`);
    const code = match[1]!;
    mkdirSync(dirname(file), { recursive: true });
    writeFileSync(file, `${'\n'.repeat(markdown.slice(0, match.index).split('\n').length)}${code}export {};\n`);
    return { file, augments: /\bdeclare (module|global)\b/.test(code) };
  });
  // What a block adds to a module must not help or hinder the others.
  const together = blocks.filter(({ augments }) => !augments).map(({ file }) => file);
  const alone = blocks.filter(({ augments }) => augments).map(({ file }) => [file]);
  return [together, ...alone].map((files) => (files.length > 0 ? compiler.errorsIn(files) : '')).join('');
}

test.each(['README.md', ...find('docs', /\.md$/)])('the code in %s type-checks', (page) => {
  expect(errorsInPage(page, read(page))).toBe('');
});

test.each([...find('packages', /\.test-d\.ts$/), ...find('test', /\.test-d\.ts$/)])('%s holds', (file) => {
  expect(compiler.errorsIn([join(ROOT, file)])).toBe('');
});

test('a wrong call, a name from another block and a false type test are each reported at their line', () => {
  const page = [
    ['```ts', "import { defineQueue } from 'drovermq';", 'const mail = defineQueue({ name: 7 });', '```'],
    ['```ts', 'mail;', '```'],
    ['```ts', "import { expectTypeOf } from 'vitest';", 'expectTypeOf(1).toBeString();', '```'],
  ];
  const errors = errorsInPage('wrong.md', page.flat().join('\n'));
  expect(errors.match(/wrong\.md\.\d\.ts\(\d+/g)).toEqual(['wrong.md.1.ts(3', 'wrong.md.2.ts(6', 'wrong.md.3.ts(10']);
});
