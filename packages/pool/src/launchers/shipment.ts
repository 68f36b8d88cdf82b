import { createHash } from 'node:crypto';
import { existsSync } from 'node:fs';
import { readFile } from 'node:fs/promises';
import { createGunzip } from 'node:zlib';
import { checkOptions, DroverError, holdsSecret, invalid, messageOf, modulePath } from '@drover/core';
import { BUNDLE, PROGRAM, TARBALL, type Files, type LaunchOrder } from '../relay/frames.js';
import { bundleModule, bundleProgram } from './bundle.js';
import { checkText } from './options.js';

export interface CodeOptions {
  /**
   * How the module gets there. `'bundle'`, the default, sends it as one file with all that it imports. A `tarball` from
   * `npm pack` is installed there with npm. `false` is for code that is there already.
   */
  push?: 'bundle' | { tarball: string | URL } | false;
  /** The module's path within the tarball's package, or, with `push: false`, on the other side. */
  module?: string;
}

/** What the other side needs in order to run a module. */
export interface Shipment extends Pick<LaunchOrder, 'version' | 'module' | 'form'> {
  files: Files;
}

const MAX_SIZE = 200 * 1024 * 1024;
/** More than a secret's length, since one may span two chunks. */
const OVERLAP = 64;

export function checkCodeOptions({ push = 'bundle', module }: CodeOptions): void {
  if (typeof push === 'object') {
    checkOptions(push, ['tarball'], 'push');
    if (!(push.tarball instanceof URL)) checkText(push.tarball, 'push.tarball');
    if (module === undefined) throw invalid('module', "the module's path within the tarball's package", module);
  } else if (push !== 'bundle' && push !== false) throw invalid('push', "'bundle', { tarball } or false", push);
  if (module === undefined) return;
  if (push === 'bundle') throw invalid('module', "left out when the pool's own module is bundled", module);
  checkText(module, 'module');
}

export async function packShipment(poolModule: string, options: CodeOptions): Promise<Shipment> {
  const { push = 'bundle', module = poolModule } = options;
  if (push === 'bundle' && !existsSync(module)) {
    throw new DroverError('INVALID_ARGUMENT', `The module ${module} does not exist.`);
  }
  const [program, bundle] = await Promise.all([bundleProgram(), push === 'bundle' && bundleModule(module)]);
  const tarball = typeof push === 'object' && (await readTarball(modulePath(push.tarball)));
  if (bundle && holdsSecret(bundle)) throw wouldLeak(`The module ${module}, or a file that it imports,`);
  if (tarball && (await unpacksToSecret(tarball))) throw wouldLeak('A file in the tarball');
  const contents: Record<string, Buffer> = {
    [PROGRAM]: Buffer.from(program),
    ...(bundle !== false && { [BUNDLE]: Buffer.from(bundle) }),
    ...(tarball && { [TARBALL]: tarball }),
  };
  const hash = createHash('sha256');
  const files: Files = {};
  for (const [name, bytes] of Object.entries(contents)) {
    if (bytes.length > MAX_SIZE) {
      const advice = 'Install the code on the other side, and use push: false.';
      throw new DroverError('TOO_LARGE', `The code to push is larger than the limit of ${MAX_SIZE} bytes. ${advice}`);
    }
    hash.update(bytes);
    files[name] = bytes.toString('base64');
  }
  const form = typeof push === 'object' ? 'tarball' : push || 'present';
  return { version: hash.digest('hex').slice(0, 32), files, module, form };
}

async function readTarball(path: string): Promise<Buffer> {
  try {
    return await readFile(path);
  } catch (cause) {
    throw new DroverError('INVALID_ARGUMENT', `The tarball could not be read: ${messageOf(cause)}`, { cause });
  }
}

/** `npm pack` takes a `.env` file along, unless it is told not to. */
async function unpacksToSecret(tarball: Buffer): Promise<boolean> {
  let text = '';
  try {
    for await (const chunk of createGunzip({ chunkSize: 1024 * 1024 }).end(tarball)) {
      text = text.slice(-OVERLAP) + (chunk as Buffer).toString('latin1');
      if (holdsSecret(text)) return true;
    }
    return false;
  } catch {
    // npm takes one that is not compressed too, and says what is wrong with any other.
    return tarball.length <= MAX_SIZE && holdsSecret(tarball.toString('latin1'));
  }
}

function wouldLeak(code: string): DroverError {
  const advice = 'A pool needs no secret: its worker encrypts and decrypts. Give it to the worker in its environment.';
  return new DroverError('INVALID_ARGUMENT', `${code} holds an encryption secret, so it was not pushed. ${advice}`);
}
