import { existsSync } from 'node:fs';
import { resolve } from 'node:path';
import { fileURLToPath } from 'node:url';

/** As with an import in TypeScript, a `.js` path that does not exist finds the `.ts` beside it. */
export function modulePath(module: string | URL): string {
  const path = module instanceof URL || module.startsWith('file:') ? fileURLToPath(module) : resolve(module);
  const source = path.replace(/\.([cm]?)js$/, '.$1ts');
  return !existsSync(path) && existsSync(source) ? source : path;
}
