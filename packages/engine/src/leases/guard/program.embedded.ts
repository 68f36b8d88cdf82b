import { fileURLToPath } from 'node:url';
import { buildSync } from 'esbuild';

/** thread.ts and all that it imports, as text: a bundled worker has no file to start a thread from. */
export function guardProgram(): string {
  const { outputFiles } = buildSync({
    entryPoints: [fileURLToPath(new URL('thread.ts', import.meta.url))],
    bundle: true,
    write: false,
    platform: 'node',
    format: 'cjs',
    target: 'node20',
    minify: true,
    keepNames: true,
    lineLimit: 200,
    // An optional dependency of ioredis's debug log.
    external: ['supports-color'],
    logLevel: 'silent',
  });
  return outputFiles[0]?.text ?? '';
}
