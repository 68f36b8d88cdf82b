import { fileURLToPath } from 'node:url';
import { buildSync } from 'esbuild';

/** thread.ts and all that it imports, as text: a bundled worker has no file to start a thread from. */
export function guardProgram(): string {
  // Bundled apart, since esbuild keeps all that a lazily imported module imports, which would be the whole of `core`.
  return `function requireRenewer() {\n${bundle('renewer.ts')}return exported;\n}\n${bundle('thread.ts')}`;
}

function bundle(file: string): string {
  const { outputFiles } = buildSync({
    entryPoints: [fileURLToPath(new URL(file, import.meta.url))],
    bundle: true,
    write: false,
    platform: 'node',
    format: 'iife',
    globalName: 'exported',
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
