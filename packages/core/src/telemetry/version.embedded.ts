import { readFileSync } from 'node:fs';

/** The version of `drovermq`, from the manifest at the repository's root. */
export function productVersion(): string {
  const manifest = readFileSync(new URL('../../../../package.json', import.meta.url), 'utf8');
  return (JSON.parse(manifest) as { version: string }).version;
}
