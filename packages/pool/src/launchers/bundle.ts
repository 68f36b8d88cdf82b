import { createRequire } from 'node:module';
import { dirname } from 'node:path';
import { DroverError, messageOf } from '@drover/core';
import type { BuildOptions } from 'esbuild';
import { ownFile } from './own-file.js';

/** CommonJS dependencies expect these, and an ES module has none of them. */
const COMMONJS_GLOBALS = `
import { createRequire as __droverRequire } from 'node:module';
import { fileURLToPath as __droverPath } from 'node:url';
globalThis.require = __droverRequire(import.meta.url);
globalThis.__filename = __droverPath(import.meta.url);
globalThis.__dirname = __droverPath(new URL('.', import.meta.url));`;

/** The program of a remote process as one file, with `module` inside it if one is given. */
export async function bundleProgram(module?: string): Promise<string> {
  const load = module ? `() => import(${JSON.stringify(module)})` : '(path) => import(pathToFileURL(path).href)';
  const contents = `
    import { pathToFileURL } from 'node:url';
    import { servePushed } from ${JSON.stringify(ownFile('child/pushed'))};
    ${tracingApi()}
    servePushed(${load});`;
  try {
    return await bundle({
      stdin: { contents, resolveDir: dirname(ownFile('index')) },
      format: 'esm',
      banner: { js: COMMONJS_GLOBALS },
      external: ['tsx', 'esbuild'],
      sourcemap: 'inline',
      sourcesContent: false,
    });
  } catch (cause) {
    const advice = 'If it has native dependencies, push it as a tarball.';
    const message = `The module ${module} could not be bundled: ${messageOf(cause)}\n${advice}`;
    throw new DroverError('INVALID_ARGUMENT', message, { cause });
  }
}

export function bundleRelay(): Promise<string> {
  return bundle({ entryPoints: [ownFile('relay/main')], format: 'cjs' });
}

async function bundle(options: BuildOptions): Promise<string> {
  const { build } = await import('esbuild');
  const common = { bundle: true, platform: 'node', target: 'node20', write: false, logLevel: 'silent' } as const;
  const { outputFiles } = await build({ ...options, ...common });
  return outputFiles[0]?.text ?? '';
}

/** Tracing finds the optional API in node_modules, which a bundle has none of. */
function tracingApi(): string {
  try {
    const api = JSON.stringify(createRequire(import.meta.url).resolve('@opentelemetry/api'));
    return `Object.defineProperty(globalThis, Symbol.for('drovermq.opentelemetry'), { get: () => require(${api}) });`;
  } catch {
    return '';
  }
}
