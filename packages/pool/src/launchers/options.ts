import { checkArray, checkOptions, invalid } from '@drover/core';
import type { NodeOptions } from './subprocess.js';

export const NODE_OPTIONS = ['env', 'execArgv', 'cwd'];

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
