import { parse } from 'luaparse';
import { expect, test } from 'vitest';
import { Script } from '../../packages/engine/src/scripts/script.js';
import { find, read } from './checkout.js';

const GIVEN_BY_REDIS = `KEYS ARGV redis cjson cmsgpack math string table
  error ipairs next pairs pcall select tonumber tostring type unpack`.split(/\s+/);

const files = find('packages', /\/src\/.*\.lua$/);
const included = new Set(
  files.flatMap((file) =>
    Array.from(
      read(file).matchAll(/--@use (\S+)/g),
      ([, name]) => `packages/engine/src/${name!.replace(/[^/]+$/, 'lua/$&.lua')}`,
    ),
  ),
);

// Redis finds a name that is not defined only when it reaches that line, and by then half the script has been run.
test.each(files.filter((file) => !included.has(file)))('%s uses only names that it defines or includes', (file) => {
  const inEngine = /^packages\/engine\/src\/(.*)\.lua$/.exec(file)?.[1]?.replace('/lua/', '/');
  const source = inEngine ? new Script(inEngine).source : read(file);
  const { globals } = parse(source, { luaVersion: '5.1', scope: true });
  expect(globals.map(({ name }) => name).filter((name) => !GIVEN_BY_REDIS.includes(name))).toEqual([]);
});

test('every Lua library is used', () => {
  expect(
    files.filter((file) => !/singleton|stock\//.test(file) && !read(file).startsWith('#!lua') && !included.has(file)),
  ).toEqual([]);
});
