import { readdirSync, readFileSync } from 'node:fs';
import { sep } from 'node:path';

/** Every Lua file of the engine, by its name: its path without `lua/` and the extension. */
export function luaFiles(): Record<string, string> {
  const folder = new URL('..', import.meta.url);
  const paths = readdirSync(folder, { recursive: true, encoding: 'utf8' }).map((path) => path.replaceAll(sep, '/'));
  return Object.fromEntries(
    paths
      .filter((path) => path.endsWith('.lua'))
      .map((path) => [path.replace(/lua\/(.*)\.lua$/, '$1'), readFileSync(new URL(path, folder), 'utf8')]),
  );
}
