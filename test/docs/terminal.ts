import { spawn } from 'node:child_process';
import { expect, onTestFinished } from 'vitest';

const PROMPT = '[prompt]';
const FAILED = '[failed]';

/**
 * Matches output that has these lines in this order, among others. In them, `…` stands for any text, a time at the
 * start of a line for any time, and spaces for any number of spaces.
 */
export function linesLike(shown: string): RegExp {
  const lines = shown.trimEnd().split('\n');
  const patterns = lines.map((line) =>
    line
      .replaceAll(/[\\^$.*+?()[\]{}|]/g, '\\$&')
      .replace(/^\d\d:\d\d:\d\d/, '[\\d:]{8}')
      .replaceAll(/ +/g, ' +')
      .replaceAll('…', '.*'),
  );
  return new RegExp(`^${patterns.join('$[^]*?^')}$`, 'm');
}

/** A shell that keeps its folder and variables from one command to the next. It is ended when the test ends. */
export function openTerminal(cwd: string, env: NodeJS.ProcessEnv) {
  // In a process group of its own, so that a signal reaches all that it has started, as a terminal's does.
  const shell = spawn('bash', { cwd, env, detached: true });
  const closed = new Promise((resolve) => shell.once('close', resolve));
  const signalAll = (signal: NodeJS.Signals) => process.kill(-shell.pid!, signal);
  let unread = '';
  shell.stdout.setEncoding('utf8').on('data', (text: string) => (unread += text));
  shell.stdin.write(`exec 2>&1; trap : INT; trap 'echo "${FAILED} $BASH_COMMAND"' ERR\n`);
  onTestFinished(async () => {
    signalAll('SIGTERM');
    await closed;
  });

  /** Enters commands, and does not wait for them. */
  function start(commands: string) {
    unread = unread.replaceAll(PROMPT, '');
    shell.stdin.write(`{\n${commands}\n} </dev/null; echo '${PROMPT}'\n`);
  }

  return {
    start,
    /** Enters commands, and expects each of them to succeed. */
    async run(commands: string, timeout?: number) {
      start(commands);
      await expect.poll(() => unread, timeout ? { timeout } : {}).toContain(PROMPT);
      expect(unread).not.toContain(FAILED);
    },
    /** Waits for these lines. The next call reads on from their end. */
    async shows(lines: string) {
      const pattern = linesLike(lines);
      await expect.poll(() => unread).toMatch(pattern);
      const found = pattern.exec(unread)!;
      unread = unread.slice(found.index + found[0].length);
    },
    async pressCtrlC() {
      signalAll('SIGINT');
      await expect.poll(() => unread).toContain(PROMPT);
      unread = '';
    },
  };
}

export type Terminal = ReturnType<typeof openTerminal>;
