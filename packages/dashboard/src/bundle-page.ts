import { basename, join } from 'node:path';
import { build } from 'esbuild';

/** The page's files as a browser gets them, by name. */
export async function bundlePage(folder: string): Promise<Map<string, Uint8Array>> {
  const { outputFiles } = await build({
    entryPoints: ['index.html', 'icon.svg', 'main.tsx', 'style.css'].map((name) => join(folder, name)),
    loader: { '.html': 'copy', '.svg': 'copy' },
    outdir: folder,
    write: false,
    bundle: true,
    minify: true,
    format: 'esm',
    target: 'es2022',
    logLevel: 'silent',
  });
  return new Map(outputFiles.map(({ path, contents }) => [basename(path), contents]));
}
