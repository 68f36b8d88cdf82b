import { createInterface } from 'node:readline/promises';
import { toJson } from '@drover/admin/json';
import { DroverError } from '@drover/core';
import { paint, printable, printableLines } from './text.js';

/** Resolves once stdout has taken it, so that a slow reader holds the command back. */
export function write(content: string | Uint8Array): Promise<void> {
  return new Promise((resolve, reject) =>
    process.stdout.write(content, (error) => (error ? reject(error) : resolve())),
  );
}

/** Indented on a terminal, and one line elsewhere. */
export async function printJson(data: unknown): Promise<void> {
  await write(`${printableLines(toJson(data, process.stdout.isTTY ? 2 : undefined))}\n`);
}

/** A remark for whoever is watching. It goes to stderr, so that stdout holds only the result. */
export function remark(text: string): void {
  process.stderr.write(`${paint('dim', printable(text), process.stderr)}\n`);
}

export async function flush(): Promise<void> {
  await Promise.all([process.stdout, process.stderr].map((stream) => new Promise((done) => stream.write('', done))));
}

/** Asks before what cannot be undone. A script is not asked. */
export async function confirm(flags: { yes?: boolean }, question: () => string | Promise<string>): Promise<void> {
  if (flags.yes || !process.stdin.isTTY || !process.stderr.isTTY) return;
  const prompt = `${printable(await question())} [y/N] `;
  const terminal = createInterface({ input: process.stdin, output: process.stderr });
  const closed = new Promise<string>((resolve) => terminal.once('close', () => resolve('')));
  const answer = await Promise.race([terminal.question(prompt).catch(() => ''), closed]);
  terminal.close();
  if (!/^y(es)?$/i.test(answer.trim())) throw new DroverError('STOPPED', 'Nothing was changed.');
}
