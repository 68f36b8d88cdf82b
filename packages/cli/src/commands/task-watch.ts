import type { ShownEvent } from '@drover/admin/api';
import { toJson } from '@drover/admin/json';
import { DroverError, END_CODES, type WatchEvent } from '@drover/core';
import type { Command } from 'commander';
import { flag } from '../flags.js';
import type { Invocation } from '../invocation.js';
import { remark, write } from '../terminal/output.js';
import { printable, printableLines } from '../terminal/text.js';
import { addTaskCommand } from './task-command.js';

const TRUNCATIONS = {
  limit: 'The output has reached its limit. The task goes on without it.',
  memory: 'Redis is nearly full, so no more output is stored. The task goes on without it.',
  refused: 'Redis refused to store more output. The task goes on without it.',
  dropped: "The output has been removed, to make room for newer tasks'.",
  encrypted: 'The output is encrypted with a secret that is not in DROVER_ENCRYPTION_SECRETS.',
  damaged: 'Some of the encrypted output is damaged.',
};

export function addTaskWatch(task: Command): void {
  addTaskCommand(
    task,
    {
      usage: 'watch <id>',
      summary: 'follow a task to its end: what it emits, its progress and its state',
      details:
        'Output goes to stdout, text as it is and other values as a line of JSON. The rest goes to stderr. ' +
        'With --json each event is a line. It exits 1 if the task failed, was cancelled or expired.',
      options: [flag('--after <cursor>', 'go on after the event with this cursor')],
      examples: ['task watch "$ID"', 'task watch "$ID" --json --after "$CURSOR"'],
    },
    async ({ admin, flags }: Invocation<{ after?: string }>, id: string) => {
      const transcript = new Transcript();
      for await (const event of admin.tasks.watch(id, { after: flags.after })) {
        await (flags.json ? write(`${printable(toJson(event))}\n`) : transcript.show(event));
        if (event.type !== 'state' || !event.error) continue;
        const message = event.state === 'failed' ? `Task ${id} failed` : `Task ${id}`;
        throw new DroverError(END_CODES[event.state], `${message}: ${event.error.message}`, { id });
      }
    },
  );
}

/** Events for a person. Pieces of text run on, as a model's tokens do. */
class Transcript {
  private isInLine = false;
  /** The run and attempt of the latest output, by step. */
  private readonly sources = new Map<string | undefined, string>();

  async show(event: ShownEvent): Promise<void> {
    switch (event.type) {
      case 'output':
        await this.markRestart(event);
        if (typeof event.value === 'string') return this.write(printableLines(event.value));
        await this.endLine();
        return this.write(`${printable(toJson(event.value))}\n`);
      case 'truncated':
        return this.remark(TRUNCATIONS[event.reason]);
      case 'progress':
        return this.remark(`progress: ${toJson(event.progress)}`);
      case 'state':
        if (event.state === 'completed' || event.error) await this.endLine();
        if (!event.error && (event.encrypted || event.damaged)) {
          return this.remark(`${event.state}: (${event.encrypted ? 'encrypted' : 'damaged'})`);
        }
        return this.remark(event.result === undefined ? event.state : `${event.state}: ${toJson(event.result)}`);
    }
  }

  private async markRestart({ path, run, attempt }: Extract<WatchEvent, { type: 'output' }>): Promise<void> {
    const [previous, source] = [this.sources.get(path), `${run} ${attempt}`];
    this.sources.set(path, source);
    if (previous === undefined || previous === source) return;
    await this.endLine();
    await this.remark(`${path === undefined ? 'The task' : `The step ${path}`} starts again, in attempt ${attempt}.`);
  }

  /** On a terminal it needs a line of its own. In a pipe, that would break the text. */
  private async remark(text: string): Promise<void> {
    if (process.stdout.isTTY) await this.endLine();
    remark(text);
  }

  private async endLine(): Promise<void> {
    if (this.isInLine) await this.write('\n');
  }

  private write(text: string): Promise<void> {
    if (text !== '') this.isInLine = !text.endsWith('\n');
    return write(text);
  }
}
