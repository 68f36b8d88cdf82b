import { checkOptions, invalid } from '@drover/core';
import { REMOTE_OPTIONS, remoteLauncher, type RemoteOptions } from './command.js';
import type { Launcher } from './launcher.js';
import { checkWords } from './options.js';

export interface SshOptions extends RemoteOptions {
  /** More arguments for the ssh client, such as `['-p', '2222']`. */
  args?: readonly string[];
}

/** No terminal, since the channel must be clean, and no prompts, since nobody is there to answer. */
const UNATTENDED = ['-T', '-o', 'BatchMode=yes', '-o', 'ServerAliveInterval=15'];

/** Processes on another host, through the system's ssh client with its config, agent and host-key checks. */
export function ssh(target: string, options: SshOptions = {}): Launcher {
  if (typeof target !== 'string' || !/^[^-\s\0][^\s\0]*$/.test(target)) {
    throw invalid('The ssh target', "a destination such as 'user@host'", target);
  }
  checkOptions(options, [...REMOTE_OPTIONS, 'args'], 'the options of ssh');
  const args = checkWords(options.args ?? [], 'args');
  return remoteLauncher(`ssh ${target}`, options, (node) => {
    return ['ssh', ...args, ...UNATTENDED, '--', target, `exec ${node.map(quoteForShell).join(' ')}`];
  });
}

function quoteForShell(word: string): string {
  return `'${word.replaceAll("'", String.raw`'\''`)}'`;
}
