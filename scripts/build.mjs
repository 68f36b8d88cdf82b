// Turns the workspace packages into the one package that users install: packages/<name>/src becomes dist/<name>/src.
// npm runs this when it installs from a git URL, so it may use nothing but the root's own dependencies.
import { spawnSync } from 'node:child_process';
import {
  chmodSync,
  existsSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  realpathSync,
  renameSync,
  rmSync,
  writeFileSync,
} from 'node:fs';
import { createRequire } from 'node:module';
import { dirname, join, relative, sep } from 'node:path';
import { fileURLToPath, pathToFileURL } from 'node:url';

const ROOT = fileURLToPath(new URL('..', import.meta.url));
const DIST = join(ROOT, 'dist');
const COMMONJS = join(DIST, 'cjs');
const SIBLING_IMPORT = /(\b(?:from|import|module|resolve)\s*\(?\s*)(['"])@drover\/([\w-]+)([\w/-]*)\2/g;
const ENTRY = /^entries\/src\/[^/]+$/;
/** Only ever run as programs, and so only as ES modules. */
const PROGRAMS = /^(cli\/|core\/src\/module-loader\/|pool\/src\/child\/main\.)/;
/** The packages whose code is inside the dashboard's page or the lease guard's program, with what they depend on. */
const EMBEDDED_PACKAGES = ['preact', 'uplot', 'ioredis', 'msgpackr'];

const manifest = readManifest(ROOT);
const tsc = findCompiler();
rmSync(DIST, { recursive: true, force: true });
compile();
builtFiles(/./).forEach(makeSiblingImportsRelative);
await embedValues();
await addCommonJs();
shareOneSetOfTypes();
creditEmbeddedPackages();
for (const command of Object.values(manifest.bin)) chmodSync(join(ROOT, command), 0o755);

function findCompiler() {
  try {
    return join(dirname(createRequire(import.meta.url).resolve('typescript/package.json')), 'bin/tsc');
  } catch {
    console.error(
      "The build needs the repository's dependencies. Run scripts/start --once first, which installs them.",
    );
    return process.exit(1);
  }
}

function compile() {
  const { status } = spawnSync(process.execPath, [tsc, '-p', 'tsconfig.build.json'], { cwd: ROOT, stdio: 'inherit' });
  if (status !== 0) process.exit(status ?? 1);
}

/** @param {string} name */
function makeSiblingImportsRelative(name) {
  const file = join(DIST, name);
  const code = readFileSync(file, 'utf8').replace(SIBLING_IMPORT, (_, keyword, quote, sibling, subpath) => {
    const target = join(DIST, sibling, 'src', subpath, 'index.js');
    if (!existsSync(target)) throw new Error(`${file} imports @drover/${sibling}${subpath}, which was not built.`);
    return `${keyword}${quote}${specifier(file, target)}${quote}`;
  });
  writeFileSync(file, code);
}

/** The functions of a `*.embedded.ts` read the checkout. Once built, each returns what it returned here. */
async function embedValues() {
  const { tsImport } = await import('tsx/esm/api');
  for (const name of builtFiles(/\.embedded\.js$/)) {
    const source = pathToFileURL(join(ROOT, 'packages', name.replace(/js$/, 'ts'))).href;
    const functions = Object.entries(await tsImport(source, import.meta.url)).map(
      ([exported, compute]) => `export function ${exported}() {\n  return ${JSON.stringify(compute(), null, 2)};\n}\n`,
    );
    writeFileSync(join(DIST, name), functions.join(''));
  }
}

/** For Jest, and for a Node that cannot `require` an ES module. */
async function addCommonJs() {
  const { transformSync } = await import('esbuild');
  for (const name of builtFiles(/\.c?js$/).filter((path) => !PROGRAMS.test(path))) {
    const [original, copy] = [join(DIST, name), join(COMMONJS, name)];
    const source = readFileSync(original, 'utf8');
    // A pool's processes run the ES modules, so a copy takes the address of its original.
    const address = `new URL('${specifier(copy, original)}', require('node:url').pathToFileURL(__filename)).href`;
    const { code } = transformSync(source, {
      format: 'cjs',
      platform: 'node',
      supported: { 'dynamic-import': false },
      define: { 'import.meta.url': 'ORIGINAL_URL' },
      banner: `'use strict';${source.includes('import.meta.url') ? `\nconst ORIGINAL_URL = ${address};` : ''}`,
    });
    // A file tracer, such as Vercel's, may take this entry where Node then takes the original. It follows this line to that.
    const signpost = ENTRY.test(name)
      ? `const original = () => require.resolve('${specifier(copy, original)}');\n`
      : '';
    write(copy, name.endsWith('.cjs') ? source : code + signpost);
  }
  write(join(COMMONJS, 'package.json'), '{ "type": "commonjs", "sideEffects": false }\n');
}

/** With two sets, a task defined in a CommonJS file would have another type than an ES module's producer takes. */
function shareOneSetOfTypes() {
  for (const name of builtFiles(/\.d\.c?ts$/)) {
    const [from, to] = [join(DIST, name), join(COMMONJS, name)];
    mkdirSync(dirname(to), { recursive: true });
    if (PROGRAMS.test(name)) rmSync(from);
    else renameSync(from, to);
    if (ENTRY.test(name)) {
      write(from, `export * from '${specifier(from, to).replace(/d\.ts$/, 'js')}';\n`);
    }
  }
}

function creditEmbeddedPackages() {
  const folders = new Set(EMBEDDED_PACKAGES.map((name) => findPackage(name, ROOT)));
  const notices = [];
  for (const folder of folders) {
    const { name, version, dependencies = {} } = readManifest(folder);
    for (const dependency of Object.keys(dependencies)) folders.add(findPackage(dependency, folder));
    const licence = readdirSync(folder).find((file) => /^licen[cs]e/i.test(file)) ?? 'LICENSE';
    notices.push(`${name} ${version}\n\n${readFileSync(join(folder, licence), 'utf8').trim()}\n`);
  }
  write(join(DIST, 'THIRD-PARTY-LICENSES.txt'), notices.join(`\n${'-'.repeat(80)}\n\n`));
}

/**
 * @param {string} name
 * @param {string} from
 */
function findPackage(name, from) {
  const places = createRequire(join(from, 'package.json')).resolve.paths(name) ?? [];
  return realpathSync(places.map((place) => join(place, name)).find(existsSync) ?? name);
}

/** @param {string} folder */
function readManifest(folder) {
  return JSON.parse(readFileSync(join(folder, 'package.json'), 'utf8'));
}

/**
 * The files in dist/ whose paths from there match.
 * @param {RegExp} pattern
 */
function builtFiles(pattern) {
  return readdirSync(DIST, { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile())
    .map((entry) => relative(DIST, join(entry.parentPath, entry.name)).replaceAll(sep, '/'))
    .filter((path) => pattern.test(path));
}

/**
 * @param {string} importer
 * @param {string} target
 */
function specifier(importer, target) {
  const path = relative(dirname(importer), target).replaceAll(sep, '/');
  return path.startsWith('.') ? path : `./${path}`;
}

/**
 * @param {string} file
 * @param {string} text
 */
function write(file, text) {
  mkdirSync(dirname(file), { recursive: true });
  writeFileSync(file, text);
}
