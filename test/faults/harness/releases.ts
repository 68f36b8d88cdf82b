import { execFile, spawnSync } from 'node:child_process';
import { existsSync, mkdirSync, mkdtempSync, renameSync, rmSync } from 'node:fs';
import { fileURLToPath, pathToFileURL } from 'node:url';
import { promisify } from 'node:util';

export type Library = typeof import('drovermq');
/** `current` is the source in this checkout. */
export type Release = 'first' | 'current';

const COMMIT = '4944a3a';
const ROOT = fileURLToPath(new URL('../../..', import.meta.url));
const FOLDER = `${ROOT}.drover/releases/${COMMIT}`;

export const NO_HISTORY = `The first release is built from commit ${COMMIT}, which this copy of the repository lacks. Clone it with its history, or run: git fetch --unshallow`;

export const canBuildFirstRelease = () =>
  existsSync(FOLDER) || spawnSync('git', ['cat-file', '-e', `${COMMIT}^{commit}`], { cwd: ROOT }).status === 0;

/** Builds it once, with its own scripts and the dependencies of its own lockfile. */
export async function buildFirstRelease(): Promise<void> {
  if (existsSync(FOLDER)) return;
  if (!canBuildFirstRelease()) throw new Error(NO_HISTORY);
  mkdirSync(`${ROOT}.drover/releases`, { recursive: true });
  // The folder appears whole or not at all, even if a build is interrupted or two run at once.
  const draft = mkdtempSync(`${FOLDER}-`);
  const script = `git archive ${COMMIT} | tar -xC "$1"; source "$1/scripts/setup.sh"; install_and_build`;
  try {
    await promisify(execFile)('bash', ['-eo', 'pipefail', '-c', script, 'bash', draft], { cwd: ROOT });
    if (!existsSync(FOLDER)) renameSync(draft, FOLDER);
  } finally {
    rmSync(draft, { recursive: true, force: true });
  }
}

export function loadFirstServer(): Promise<typeof import('drovermq/server')> {
  return import(pathToFileURL(`${FOLDER}/dist/entries/src/server.js`).href);
}

export function loadRelease(release: Release): Promise<Library> {
  return release === 'first' ? import(pathToFileURL(`${FOLDER}/dist/entries/src/index.js`).href) : import('drovermq');
}
