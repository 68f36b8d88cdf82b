import { expect, test } from 'vitest';
import { find, PACKAGES, read } from '../repository/checkout.js';

const page = read('docs/architecture.md');

test('every file and folder that the architecture page names exists', () => {
  // As the page writes them, without `src`.
  const paths = [...find('packages', /./), ...find('test', /./)].map((path) => `/${path.replace('/src/', '/')}`);
  const named = page.match(/(?<=`)[\w./-]+(?:\.tsx?|\.lua|\/)(?=`)/g) ?? [];
  expect(named).not.toEqual([]);
  expect(named.filter((name) => !paths.some((path) => path.includes(`/${name}`)))).toEqual([]);
});

test('it has a row for every package', () => {
  expect(PACKAGES.filter((name) => !page.includes(`\n| \`${name}\` | `))).toEqual([]);
});
