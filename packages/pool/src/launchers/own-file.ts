import { createRequire } from 'node:module';
import { extname } from 'node:path';
import { fileURLToPath, pathToFileURL } from 'node:url';

const extension = () => extname(fileURLToPath(import.meta.url));

/** The path of one of this package's files: JavaScript once built, TypeScript in a checkout. */
export function ownFile(name: string): string {
  return fileURLToPath(new URL(`../${name}${extension()}`, import.meta.url));
}

/** What Node needs in order to run such a file. */
export function loaderFlags(): string[] {
  if (extension() === '.js') return [];
  return ['--import', pathToFileURL(createRequire(import.meta.url).resolve('tsx')).href];
}
