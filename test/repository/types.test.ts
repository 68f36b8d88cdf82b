import { mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, test } from 'vitest';
import { blocksIn } from '../docs/blocks.js';
import { useProject } from '../docs/project.js';
import { ROOT } from '../support/processes.js';
import { find, read } from './checkout.js';
import { useCompiler } from './compiler.js';

const compiler = useCompiler();
const project = useProject();

/** Each block is a module in which its lines keep their numbers. The blocks that name a file can import each other. */
function errorsInPage(page: string, markdown: string): string {
  const modules = new Map<string, string>();
  for (const { language, code, line, file, adds } of blocksIn(markdown)) {
    if (language !== 'ts' && language !== 'typescript') continue;
    const path = join(project, page, file ?? `${line}.ts`);
    if (modules.has(path) && !adds) return `${page}(${line}): the page already has a ${file}`;
    const above = modules.get(path) ?? '';
    modules.set(path, above + '\n'.repeat(line - above.split('\n').length) + code);
  }
  for (const [path, code] of modules) {
    mkdirSync(dirname(path), { recursive: true });
    writeFileSync(path, `${code}export {};\n`);
  }
  // What a block adds to a module must not help or hinder the others.
  const augments = (path: string) => /\bdeclare (module|global)\b/.test(modules.get(path)!);
  const together = [...modules.keys()].filter((path) => !augments(path));
  const alone = [...modules.keys()].filter(augments).map((path) => [path]);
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
  expect(errors.match(/(?<=\.ts\()\d+/g)).toEqual(['3', '6', '10']);
});

test('a block is checked against the file of its page that it imports, and what was added to that', () => {
  const page = [
    ['```ts', '// sizes.ts', 'export const small = 1;', '```'],
    ['```ts', '// Add to sizes.ts', 'export const large: string = small;', '```'],
    ['```ts', "import { large, small } from './sizes.js';", 'large.trim();', 'small.trim();', '```'],
  ];
  const errors = errorsInPage('files.md', page.flat().join('\n'));
  expect(errors.match(/\w+\.ts\(\d+/g)).toEqual(['sizes.ts(7', '10.ts(12']);
});
