import { checkArray, checkOptions, invalid } from '@drover/core';
import type { Launcher } from './launcher.js';
import { loaderFlags, ownFile } from './own-file.js';
import { forkChild, type NodeOptions } from './subprocess.js';

export type LocalOptions = NodeOptions;

export const NODE_OPTIONS = ['env', 'execArgv', 'cwd'];

/** Processes on this machine. They inherit its environment, but not the flags that Node was given. */
export function local(options: LocalOptions = {}): Launcher {
  checkOptions(options, NODE_OPTIONS, 'the options of local');
  const { env, cwd, execArgv = [] } = checkNodeOptions(options);
  return {
    name: 'local',
    async prepare(module) {
      const settings = { env, cwd, execArgv: [...loaderFlags(), ...execArgv] };
      return (listener) => forkChild(ownFile('child/main'), module, settings, listener);
    },
  };
}

export function checkNodeOptions({ env, execArgv, cwd }: NodeOptions): NodeOptions {
  if (env !== undefined) checkOptions(env, Object.keys(env ?? {}), 'env');
  for (const [name, value] of Object.entries(env ?? {})) {
    // The value may be a secret, so only its type is shown.
    if (typeof value !== 'string' || value.includes('\0')) throw invalid(`env.${name}`, 'text', typeof value);
  }
  if (execArgv !== undefined) checkWords(execArgv, 'execArgv');
  if (cwd !== undefined) checkText(cwd, 'cwd');
  return { env, execArgv, cwd };
}

export function checkWords(words: readonly string[], argument: string): readonly string[] {
  for (const word of checkArray(words, argument)) if (word !== '') checkText(word, `Each of ${argument}`);
  return words;
}

export function checkText(text: unknown, argument: string): string {
  if (typeof text === 'string' && text !== '' && !text.includes('\0')) return text;
  throw invalid(argument, 'text', text);
}
