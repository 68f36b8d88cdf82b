import { parse } from 'luaparse';
import { describe, expect, test } from 'vitest';
import { composeScript, LUA_TABLES } from '../../packages/engine/src/scripts/compose.js';
import { withLateFunctions } from '../../packages/engine/src/scripts/late-functions.js';
import { find, read } from './checkout.js';

const GIVEN_BY_REDIS = `KEYS ARGV redis cjson cmsgpack math string table
  error ipairs next pairs pcall select setmetatable tonumber tostring type unpack`.split(/\s+/);

const syntaxOf = (source: string) => parse(source, { luaVersion: '5.1', scope: true });
const globalsOf = (source: string) =>
  syntaxOf(source)
    .globals!.map(({ name }) => name)
    .filter((name) => !GIVEN_BY_REDIS.includes(name));
const listedIn = (source: string, directive: RegExp) =>
  [...source.matchAll(directive)].flatMap(([, names]) => names!.split(' '));

function describeFile(name: string, source: string) {
  const globals = globalsOf(source);
  return {
    name,
    source,
    provides: listedIn(source, /^--@provides (.+)$/gm),
    uses: listedIn(source, /^ *--@use (.+)$/gm),
    // A whole key begins with one of the script's two prefixes.
    needs: globals.flatMap((each) => (each === 'Key' ? ['base'] : each in LUA_TABLES ? [] : [each])),
    defines: syntaxOf(source).body.flatMap((statement) => {
      if (statement.type === 'LocalStatement') return statement.variables.map((variable) => variable.name);
      const isLocalFunction = statement.type === 'FunctionDeclaration' && statement.isLocal;
      return isLocalFunction && statement.identifier?.type === 'Identifier' ? [statement.identifier.name] : [];
    }),
  };
}
type LuaFile = ReturnType<typeof describeFile>;

const files = find('packages/engine/src', /\.lua$/).map((path) =>
  describeFile(path.replace(/^packages\/engine\/src\/(.*)lua\/(.*)\.lua$/, '$1$2'), read(path)),
);
const fileNamed = (name: string) => files.find((file) => file.name === name)!;
const libraries = files.filter(({ name }) => files.some(({ uses }) => uses.includes(name)));
const scripts = files.filter((file) => !libraries.includes(file));

const unprovided = ({ needs, uses }: LuaFile) =>
  needs.filter((name) => !uses.some((library) => fileNamed(library).provides.includes(name)));

function partsOf(file: LuaFile, parts = new Set<LuaFile>()): Set<LuaFile> {
  if (parts.has(file)) return parts;
  parts.add(file);
  for (const library of file.uses) partsOf(fileNamed(library), parts);
  return parts;
}

/** The names that each top-level function takes from Redis, and not from a local of the script. */
function globalsByFunction(source: string): Record<string, string[]> {
  const found: Record<string, string[]> = {};
  for (const statement of syntaxOf(source).body) {
    if (statement.type !== 'FunctionDeclaration' || statement.identifier?.type !== 'Identifier') continue;
    const names: string[] = (found[statement.identifier.name] = []);
    JSON.stringify(statement, (_, node: { isLocal?: boolean; name?: string } | null) => {
      if (node?.isLocal === false && node.name) names.push(node.name);
      return node;
    });
  }
  return found;
}

describe('a Lua file of the engine', () => {
  test.each(files)('$name takes names only from the libraries that it includes itself', (file) => {
    expect(unprovided(file)).toEqual([]);
    // One that includes others inside a function must first include what they share with its callers.
    if (/^ +--@use/m.test(file.source)) return;
    const isNeeded = (library: string) => fileNamed(library).provides.some((name) => file.needs.includes(name));
    expect(file.uses.filter((library) => !isNeeded(library))).toEqual([]);
  });

  test("is refused a name that only another library includes, or that is a library's own", () => {
    const source = '--@use queues/ready\npushReady(1, 0) call("PING") bufferScored(1, 0)';
    expect(unprovided(describeFile('wrong', source))).toEqual(['call', 'bufferScored']);
  });

  test.each(libraries)('$name begins with what it provides, all of which others use', (library) => {
    const users = files.filter(({ uses }) => uses.includes(library.name));
    const used = library.defines.filter((name) => users.some(({ needs }) => needs.includes(name)));
    expect(library.source).toMatch(/^--@provides /);
    expect(library.provides).toEqual(used);
  });

  test('spells no key, which layout/keys.ts does', () => {
    expect(files.filter(({ source }) => /\b(own|base) \.\. '/.test(source)).map(({ name }) => name)).toEqual([]);
  });
});

// Redis finds a name that is not defined only when it reaches that line, and by then half the script has been run.
describe('a whole script', () => {
  const callers = find('packages/engine/src', /\.ts$/).map(read).join('');

  test.each(scripts)('$name has a caller, and defines each name that it uses once', (script) => {
    expect(callers.includes(`'${script.name}'`)).toBe(true);
    expect(globalsOf(withLateFunctions(composeScript(script.name)))).toEqual([]);
    const names = [...partsOf(script)].flatMap(({ defines }) => defines);
    expect(names.filter((name, index) => names.indexOf(name) !== index)).toEqual([]);
  });

  // No top-level name is defined twice, so only one of Redis's own could come to mean something else.
  test.each(scripts)('$name moves no function past a local that hides a name from it', ({ name }) => {
    const source = composeScript(name);
    expect(globalsByFunction(source)).toMatchObject(globalsByFunction(withLateFunctions(source)));
  });

  test('would be caught if it did', () => {
    const source = 'local function first(list)\n  return next(list)\nend\nlocal next = 1\nreturn first({})\n';
    expect(globalsByFunction(source)).toEqual({ first: ['next'] });
    expect(globalsByFunction(withLateFunctions(source))).toEqual({ first: [] });
  });

  test('defines a function just before it is first named, and none that is never named', () => {
    const define = (name: string, body: string) => `local function ${name}()\n  ${body}\nend\n`;
    const [inner, outer] = [define('inner', 'return inner'), define('outer', "return 'a'..inner()")];
    const early = 'if ARGV.outer then\n  return 1\nelse\n  ARGV = nil\nend\n';
    const late = 'if ARGV then\n  return 2\nelseif outer() then\n  return 3\nend\n';
    const source = `#!lua\n${inner}${define('unused', 'inner()')}${outer}-- Not unused.\n${early}${late}`;
    expect(withLateFunctions(source)).toBe(`#!lua\n${early}${inner}${outer}${late}`);
  });

  test.each(find('packages/singleton/src', /\.lua$/))('%s defines each name that it uses', (path) => {
    expect(globalsOf(read(path))).toEqual([]);
  });
});
