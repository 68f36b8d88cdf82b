import { readFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { DroverError, messageOf } from '@drover/core';
import type { BuildOptions, Plugin } from 'esbuild';
import { ownFile, ownRequire } from './own-file.js';

/** CommonJS dependencies expect these, and an ES module has none of them. */
const COMMONJS_GLOBALS = `
import { createRequire as __droverRequire } from 'node:module';
import { fileURLToPath as __droverPath } from 'node:url';
globalThis.require = __droverRequire(import.meta.url);
globalThis.__filename = __droverPath(import.meta.url);
globalThis.__dirname = __droverPath(new URL('.', import.meta.url));`;

const OWN_REQUIRE = /^const require = createRequire\(import\.meta\.url\);?$/m;

/** An ES module that makes its own `require` hides what it loads from the bundler. Without that line, it does not. */
const followOwnRequire: Plugin = {
  name: 'follow-own-require',
  setup(build) {
    build.onLoad({ filter: /\.m?[jt]s$/ }, async ({ path }) => {
      const source = await readFile(path, 'utf8');
      if (!OWN_REQUIRE.test(source)) return undefined;
      return { contents: source.replace(OWN_REQUIRE, ''), loader: path.endsWith('ts') ? 'ts' : 'js' };
    });
  },
};

/** Only a worker loads the engine's stock/bridge.ts. Following it would keep the Redis client in every bundle. */
const skipStockBridge: Plugin = {
  name: 'skip-stock-bridge',
  setup(build) {
    const packages = join(ownFile('index'), '../../../');
    build.onResolve({ filter: /^\.\/bridge\.js$/ }, ({ kind, importer }) =>
      kind === 'dynamic-import' && importer.startsWith(packages) ? { external: true } : undefined,
    );
  },
};

const ES_MODULE: BuildOptions = { format: 'esm', banner: { js: COMMONJS_GLOBALS }, external: ['tsx', 'esbuild'] };

const underWay = new Map<string, Promise<string>>();

/** A user's module and all that it imports, as one file. The launchers of a pool ask at once, and share one build. */
export function bundleModule(module: string): Promise<string> {
  const build = underWay.get(module) ?? buildModule(module).finally(() => underWay.delete(module));
  underWay.set(module, build);
  return build;
}

async function buildModule(module: string): Promise<string> {
  try {
    const sourceMap = { sourcemap: 'inline', sourcesContent: false } as const;
    return await bundle({
      ...ES_MODULE,
      ...sourceMap,
      entryPoints: [module],
      plugins: [followOwnRequire, skipStockBridge],
    });
  } catch (cause) {
    const advice = 'If it has native dependencies, push it as a tarball.';
    const message = `The module ${module} could not be bundled: ${messageOf(cause)}\n${advice}`;
    throw new DroverError('INVALID_ARGUMENT', message, { cause });
  }
}

/** The program that loads the module. It is always pushed, so that both ends speak the same protocol. */
export const bundleProgram = builtOnce(async () => {
  const contents = `
    import { servePushed } from ${JSON.stringify(ownFile('child/pushed'))};
    servePushed();`;
  const stdin = { contents, resolveDir: dirname(ownFile('index')) };
  return bundle({ ...ES_MODULE, stdin, absWorkingDir: stdin.resolveDir });
});

export const bundleRelay = builtOnce(async () => bundle({ entryPoints: [ownFile('relay/main')], format: 'cjs' }));

function builtOnce(build: () => Promise<string>): () => Promise<string> {
  let built: Promise<string> | undefined;
  return () =>
    (built ??= build().catch((error: unknown) => {
      built = undefined;
      throw error;
    }));
}

async function bundle(options: BuildOptions): Promise<string> {
  const { build } = ownRequire()('esbuild') as typeof import('esbuild');
  const common = { bundle: true, platform: 'node', target: 'node20', write: false, logLevel: 'silent' } as const;
  const { outputFiles } = await build({ ...options, ...common });
  return outputFiles[0]?.text ?? '';
}
