import { spawn, type ChildProcessWithoutNullStreams } from 'node:child_process';
import { fileURLToPath } from 'node:url';
import { expect, onTestFinished } from 'vitest';
import { programOf } from './programs.js';

export const ROOT = fileURLToPath(new URL('../..', import.meta.url));

/** Runs a TypeScript file in a real process, where `drovermq` means the source. It is killed when the test ends. */
export function startProcess(file: URL | string, args: string[] = [], { env = {}, cwd = ROOT } = {}) {
  const { path, execArgv } = programOf(file);
  return watchProcess(
    spawn(process.execPath, [...execArgv, path, ...args], {
      cwd,
      env: { ...process.env, ...env },
    }),
  );
}

/** Gathers what a process prints, and kills it when the test ends. */
export function watchProcess(child: ChildProcessWithoutNullStreams) {
  const running = {
    child,
    stdout: '',
    stderr: '',
    /** The exit code, or the signal that ended it. */
    exited: new Promise<number | string | null>((resolve) =>
      child.once('close', (code, signal) => resolve(code ?? signal)),
    ),
    /** Every whole line of stdout that is a JSON object. */
    records: () =>
      running.stdout
        .split('\n')
        .slice(0, -1)
        .filter((line) => line.startsWith('{'))
        .map((line) => JSON.parse(line)),
    printed: (text: string | RegExp) => expect.poll(() => running.stdout + running.stderr).toMatch(text),
    kill(signal: NodeJS.Signals = 'SIGKILL') {
      child.kill(signal);
      return running.exited;
    },
  };
  child.stdout.setEncoding('utf8').on('data', (text: string) => (running.stdout += text));
  child.stderr.setEncoding('utf8').on('data', (text: string) => (running.stderr += text));
  onTestFinished(async () => {
    await running.kill();
  });
  return running;
}
