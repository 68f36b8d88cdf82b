// Loading the source file by file takes over a second, in each of hundreds of test files and of the processes that they
// start. So it is bundled once, before the tests, and their imports of a package are led to the bundle.
import { readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { join } from 'node:path';
import { fileURLToPath, pathToFileURL } from 'node:url';
import { build, type Plugin } from 'esbuild';
import { guardProgram } from '../../packages/engine/src/leases/guard/program.embedded.js';
import { COMPILED_PROGRAMS } from './programs.js';

const ROOT = fileURLToPath(new URL('../..', import.meta.url));
const PACKAGES = join(ROOT, 'packages');
const FOLDER = join(ROOT, `.drover/bundled-${process.pid}`);
const IMPORTABLE = /\/index\.ts$|^packages\/entries\/src\/\w+\.ts$/;

const { paths: SOURCE_PATHS } = JSON.parse(readFileSync(join(ROOT, 'tsconfig.base.json'), 'utf8')).compilerOptions;
const BUNDLED_PATHS = Object.entries<string[]>(SOURCE_PATHS).map(([name, [source]]): [string, string] => [
  name,
  join(FOLDER, source!.replace(/\.ts$/, '.js')),
]);

/** For Vitest's own imports. */
export const aliasesOfBundle = BUNDLED_PATHS.map(([name, path]) => ({
  find: new RegExp(`^${name.replace('*', '(.+)')}$`),
  replacement: path.replace('*', '$1'),
}));

/** Node loads and runs it faster than Vitest does. */
export const IN_BUNDLE = /\/\.drover\/bundled-\d+\//;

const findingItsFiles: Plugin = {
  name: 'finding its files',
  setup(bundler) {
    // These call `require`, so they stay where they are.
    bundler.onResolve({ filter: /\.cjs$/ }, ({ path, resolveDir }) => ({
      path: join(resolveDir, path),
      external: true,
    }));
    // Only the tests' folder has it.
    bundler.onResolve({ filter: /^bullmq5$/ }, ({ path }) => ({
      path: createRequire(import.meta.url).resolve(path),
      external: true,
    }));
    // These look for files beside them.
    bundler.onLoad({ filter: /(own-file|lua\.embedded|page\.embedded|\/test\/.*)\.ts$/ }, ({ path }) => ({
      contents: readFileSync(path, 'utf8').replaceAll('import.meta.url', JSON.stringify(pathToFileURL(path))),
      loader: 'ts',
    }));
    bundler.onLoad({ filter: /program\.embedded\.ts$/ }, () => ({
      contents: `export const guardProgram = () => ${JSON.stringify(guardProgram())};`,
    }));
  },
};

export default async function bundleSource() {
  const sources = readdirSync(PACKAGES).flatMap((name) =>
    readdirSync(join(PACKAGES, name, 'src'), { recursive: true, encoding: 'utf8' }).map(
      (path) => `packages/${name}/src/${path}`,
    ),
  );
  await build({
    absWorkingDir: ROOT,
    entryPoints: [...sources.filter((path) => IMPORTABLE.test(path)), ...COMPILED_PROGRAMS],
    outbase: ROOT,
    outdir: FOLDER,
    bundle: true,
    splitting: true,
    sourcemap: true,
    sourcesContent: false,
    format: 'esm',
    platform: 'node',
    packages: 'external',
    tsconfig: join(ROOT, 'tsconfig.json'),
    plugins: [findingItsFiles],
  });

  // For tsx. Every test inherits the variable, and so does what a test starts.
  const paths = Object.fromEntries(BUNDLED_PATHS.map(([name, path]) => [name, [path]]));
  process.env.TSX_TSCONFIG_PATH = join(FOLDER, 'tsconfig.json');
  const tsconfig = { extends: join(ROOT, 'tsconfig.json'), compilerOptions: { paths } };
  writeFileSync(process.env.TSX_TSCONFIG_PATH, JSON.stringify(tsconfig));
  process.env.DROVER_TEST_BUNDLE = FOLDER;
  return () => rmSync(FOLDER, { recursive: true });
}
