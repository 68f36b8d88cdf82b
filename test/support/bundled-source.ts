// Runs once, before the tests. They start hundreds of processes, and tsx would take the source into each, file by file.
// So the source is bundled here, and a tsconfig leads tsx to the bundle wherever those processes import a package.
import { mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { build, type Plugin } from 'esbuild';
import { guardProgram } from '../../packages/engine/src/leases/guard/program.embedded.js';

const ROOT = fileURLToPath(new URL('../..', import.meta.url));
const PACKAGES = join(ROOT, 'packages');
const IMPORTABLE = /^([^/]+\/src\/([^/]+\/)?index|entries\/src\/[^/]+)\.ts$/;

const findingItsFiles: Plugin = {
  name: 'finding its files',
  setup(bundler) {
    // These look for files beside them, or call `require`, so they stay where they are.
    bundler.onResolve({ filter: /\.cjs$|(own-file|lua\.embedded|page\.embedded)\.js$/ }, ({ path, resolveDir }) => ({
      path: join(resolveDir, path),
      external: true,
    }));
    bundler.onLoad({ filter: /program\.embedded\.ts$/ }, () => ({
      contents: `export const guardProgram = () => ${JSON.stringify(guardProgram())};`,
    }));
  },
};

/** Every test inherits the variable that this sets, and so does what a test starts. */
export default async function bundleSource() {
  mkdirSync(join(ROOT, '.drover'), { recursive: true });
  const folder = mkdtempSync(join(ROOT, '.drover/bundled-'));
  const sources = readdirSync(PACKAGES).flatMap((name) =>
    readdirSync(join(PACKAGES, name, 'src'), { recursive: true, encoding: 'utf8' }).map(
      (path) => `${name}/src/${path}`,
    ),
  );
  await build({
    absWorkingDir: PACKAGES,
    entryPoints: sources.filter((path) => IMPORTABLE.test(path)),
    outdir: folder,
    bundle: true,
    splitting: true,
    format: 'esm',
    platform: 'node',
    packages: 'external',
    tsconfig: join(ROOT, 'tsconfig.json'),
    plugins: [findingItsFiles],
  });

  const { compilerOptions } = JSON.parse(readFileSync(join(ROOT, 'tsconfig.base.json'), 'utf8'));
  const paths = Object.entries<string[]>(compilerOptions.paths).map(([name, [source]]) => [
    name,
    [source!.replace('packages/', '').replace(/\.ts$/, '.js')],
  ]);
  const tsconfig = { extends: join(ROOT, 'tsconfig.json'), compilerOptions: { paths: Object.fromEntries(paths) } };
  process.env.TSX_TSCONFIG_PATH = join(folder, 'tsconfig.json');
  writeFileSync(process.env.TSX_TSCONFIG_PATH, JSON.stringify(tsconfig));
  return () => rmSync(folder, { recursive: true });
}
