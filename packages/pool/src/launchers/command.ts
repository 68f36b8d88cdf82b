import { basename } from 'node:path';
import { checkOptions, invalid, toMillis, withoutSecrets, type Duration } from '@drover/core';
import { bundleRelay } from './bundle.js';
import type { Launcher } from './launcher.js';
import { checkNodeOptions, checkText, checkWords, NODE_OPTIONS } from './options.js';
import { BOOTSTRAP, RelayChannel, type Route } from './relay-channel.js';
import { checkCodeOptions, packShipment, type CodeOptions } from './shipment.js';
import type { NodeOptions } from './subprocess.js';
import { Turns } from './turns.js';

/** `env`, `execArgv` and `cwd` apply on the other side, which inherits nothing from this one. `env` loses any encryption secret. */
export interface RemoteOptions extends NodeOptions, CodeOptions {
  /** The Node program on the other side. `node` by default. */
  node?: string;
  /** Where the other side keeps pushed code. `~/.cache/drover` by default. */
  directory?: string;
  /** After this long without a sign of life, each side takes the other for dead. 30 seconds by default. */
  silenceTimeout?: Duration;
}

export const REMOTE_OPTIONS = [...NODE_OPTIONS, 'push', 'module', 'node', 'directory', 'silenceTimeout'];
const MAX_SILENCE = 86_400_000;
const MAX_CONNECTING = 4;

/** Processes behind a command that runs its arguments and passes stdio through: `['docker', 'exec', '-i', 'app']`. */
export function command(words: readonly string[], options: RemoteOptions = {}): Launcher {
  checkOptions(options, REMOTE_OPTIONS, 'the options of command');
  const program = checkText(checkWords(words, 'the command')[0], 'The first word of the command');
  const namesNode = options.node === undefined && basename(words.at(-1) ?? '') === 'node';
  return remoteLauncher(basename(program), options, (node) => [...words, ...node.slice(namesNode ? 1 : 0)]);
}

/** `wrap` turns the command line for the other side into the one to run here. */
export function remoteLauncher(name: string, options: RemoteOptions, wrap: (node: string[]) => string[]): Launcher {
  const { node = 'node', directory } = options;
  const nodeOptions = checkNodeOptions(options);
  const silenceTimeout = toMillis(options.silenceTimeout ?? '30s', 'silenceTimeout', 100);
  if (silenceTimeout > MAX_SILENCE) throw invalid('silenceTimeout', 'at most a day', options.silenceTimeout);
  if (directory !== undefined) checkText(directory, 'directory');
  checkCodeOptions(options);
  const argv = wrap([checkText(node, 'node'), '-e', BOOTSTRAP]);
  const connecting = new Turns(MAX_CONNECTING);

  return {
    name,
    async prepare(module) {
      const [{ files, ...code }, relay] = await Promise.all([packShipment(module, options), bundleRelay()]);
      const order = { ...code, ...nodeOptions, env: withoutSecrets(nodeOptions.env ?? {}), directory };
      const route: Route = { argv, relay, order, files, silenceTimeout, connecting, launching: new Turns(1) };
      return (listener) => new RelayChannel(route, listener);
    },
  };
}
