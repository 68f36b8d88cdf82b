import { BrokenInstallation } from '@drover/core';
import { offsetsOf, SHARED, TUPLES } from '../layout/constants.js';
import { KEY_NAMES, KEYS_AFTER_BASE, KEYS_AFTER_OWN } from '../layout/keys.js';
import { luaFiles } from './lua.embedded.js';

const quote = (value: unknown) => `'${String(value)}'`;
const inLua = <Value>(table: Record<string, Value>, write: (value: Value) => string | number) =>
  Object.fromEntries(Object.entries(table).map(([name, value]) => [name, String(write(value))]));

/** The tables that every Lua file may read. They never exist in Redis: each use is replaced by its value. */
export const LUA_TABLES: Record<string, Record<string, string>> = {
  Key: {
    ...inLua(KEYS_AFTER_BASE, (name) => `base .. ${quote(name)}`),
    ...inLua(KEYS_AFTER_OWN, (name) => `own .. ${quote(name)}`),
  },
  Name: inLua(KEY_NAMES, quote),
  Shared: inLua(SHARED, (value) => (typeof value === 'number' ? value : quote(value))),
  Text: inLua(SHARED, quote),
  ...Object.fromEntries(
    Object.entries(TUPLES).map(([name, fields]) => [name, inLua(offsetsOf<string>(fields, 1), String)]),
  ),
};

const USE = /^( *)--@use (.+?)\r?$/gm;
const MEMBER = new RegExp(`\\b(${Object.keys(LUA_TABLES).join('|')})\\.(\\w+)`, 'g');
let files: Record<string, string> | undefined;

/**
 * The whole text of a script. The name `enqueue/add` stands for enqueue/lua/add.lua. A line `--@use tasks/state` is
 * replaced by that library, unless the script has it already.
 *
 * Redis defines every function of a script anew at each call, which costs more than a short transition does. So the hot
 * scripts have such lines inside a function for what most calls do not need.
 */
export function composeScript(name: string): string {
  const source = withLibraries(name, new Set());
  return source.replace(MEMBER, (use, table: string, member: string) => LUA_TABLES[table]?.[member] ?? use);
}

function withLibraries(name: string, included: Set<string>): string {
  if (included.has(name)) return '';
  included.add(name);
  const source = (files ??= luaFiles())[name];
  if (source === undefined) throw new BrokenInstallation(`${name}.lua`);
  return source.replace(USE, (_, indent: string, libraries: string) =>
    libraries
      .split(' ')
      .map((library) => withLibraries(library, included))
      .join('')
      .replace(/^(?=.)/gm, indent),
  );
}
