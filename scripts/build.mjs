// Turns the workspace packages into the one package that users install: packages/<name>/src becomes dist/<name>/src.
// npm runs this when it installs from a git URL, so it may use nothing but the root's own dependencies.
import { spawnSync } from 'node:child_process';
import { chmodSync, cpSync, existsSync, mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { dirname, join, relative, sep } from 'node:path';
import { fileURLToPath, pathToFileURL } from 'node:url';

const ROOT = fileURLToPath(new URL('..', import.meta.url));
const DIST = join(ROOT, 'dist');
const COMPILED = /\.[cm]?[jt]s$/;
const SIBLING_IMPORT = /(\b(?:from|import|module|resolve)\s*\(?\s*)(['"])@drover\/([\w-]+)([\w/-]*)\2/g;

const tsc = findCompiler();
rmSync(DIST, { recursive: true, force: true });
compile();
filesUnder(DIST).forEach(makeSiblingImportsRelative);
copyUncompiledFiles();
await bundleDashboard();
makeCommandsExecutable();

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

/** @param {string} file */
function makeSiblingImportsRelative(file) {
  const code = readFileSync(file, 'utf8').replace(SIBLING_IMPORT, (_, keyword, quote, name, subpath) => {
    const target = join(DIST, name, 'src', subpath, 'index.js');
    if (!existsSync(target)) throw new Error(`${file} imports @drover/${name}${subpath}, which was not built.`);
    const path = relative(dirname(file), target).replaceAll(sep, '/');
    return `${keyword}${quote}${path.startsWith('.') ? path : `./${path}`}${quote}`;
  });
  writeFileSync(file, code);
}

/** Lua, and whatever else the code finds through `import.meta.url`. */
function copyUncompiledFiles() {
  for (const name of readdirSync(DIST)) {
    cpSync(join(ROOT, 'packages', name, 'src'), join(DIST, name, 'src'), {
      recursive: true,
      filter: (path) => !COMPILED.test(path),
    });
  }
}

async function bundleDashboard() {
  const { bundlePage } = await import(pathToFileURL(join(DIST, 'dashboard/src/bundle-page.js')).href);
  const folder = join(DIST, 'dashboard/public');
  mkdirSync(folder);
  for (const [name, body] of await bundlePage(join(ROOT, 'packages/dashboard/page'))) {
    writeFileSync(join(folder, name), body);
  }
}

function makeCommandsExecutable() {
  const { bin } = JSON.parse(readFileSync(join(ROOT, 'package.json'), 'utf8'));
  for (const path of Object.values(bin)) chmodSync(join(ROOT, path), 0o755);
}

/** @param {string} folder */
function filesUnder(folder) {
  return readdirSync(folder, { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile())
    .map((entry) => join(entry.parentPath, entry.name));
}
