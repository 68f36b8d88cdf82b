import { spawn, type ChildProcess, type SpawnOptions } from 'node:child_process';
import type { Channel, ChannelListener, Exit } from './launcher.js';

// The relay carries this file to other machines, so it imports nothing but Node.

export interface NodeOptions {
  /** Added to the environment. */
  env?: Record<string, string>;
  /** Flags for Node, such as `--max-old-space-size=512`. */
  execArgv?: readonly string[];
  cwd?: string;
}

/** How long after an exit the pipes may stay open, held by a process that left the group. */
const PIPE_LINGER = 1000;

/** Starts `entry` under this Node, with an IPC channel. */
export function forkChild(entry: string, module: string, options: NodeOptions, listener: ChannelListener): Channel {
  const { env, execArgv = [], cwd } = options;
  const child = spawnGroup(
    [process.execPath, ...execArgv, entry, String(process.pid), module],
    { cwd, env: { ...process.env, ...env }, stdio: ['ignore', 'pipe', 'pipe', 'ipc'] },
    (exit) => listener.closed(exit),
  );
  child?.on('message', (message: object) => listener.message(message));
  for (const stream of ['stdout', 'stderr'] as const) {
    child?.[stream]?.setEncoding('utf8').on('data', (text: string) => listener.output(stream, text));
  }
  return {
    send(message) {
      if (child?.connected) child.send(message, ignore);
    },
    kill: () => void child?.kill('SIGKILL'),
  };
}

/**
 * Starts a program in a process group of its own: Ctrl-C then reaches only the parent, which decides what to do,
 * and what the program started ends with it.
 */
export function spawnGroup(
  [program = '', ...args]: readonly string[],
  options: SpawnOptions,
  closed: (exit: Exit) => void,
): ChildProcess | undefined {
  const notStarted = (error: unknown): Exit => {
    const where = options.cwd ? ` in ${String(options.cwd)}` : '';
    return { code: null, signal: null, reason: `could not be launched${where}: ${(error as Error).message}` };
  };
  let child: ChildProcess;
  try {
    child = spawn(program, args, { ...options, detached: process.platform !== 'win32' });
  } catch (error) {
    setImmediate(closed, notStarted(error));
    return undefined;
  }
  const { pid } = child;
  if (pid === undefined) {
    child.once('error', (error) => closed(notStarted(error)));
    return undefined;
  }
  child.on('error', ignore).stdin?.on('error', ignore);
  child.once('exit', () => {
    killGroup(pid);
    const linger = setTimeout(() => child.stdio.forEach((pipe) => pipe?.destroy()), PIPE_LINGER);
    child.once('close', () => clearTimeout(linger));
  });
  return child.once('close', (code, signal) => closed({ code, signal }));
}

function killGroup(leader: number): void {
  try {
    process.kill(-leader, 'SIGKILL');
  } catch {
    // Nobody is left in it.
  }
}

function ignore(): void {}
