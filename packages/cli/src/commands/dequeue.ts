import type { DequeueOutcome } from '@drover/core';
import type { Command } from 'commander';
import { EXIT } from '../failures.js';
import { verboseFlag } from '../invocation.js';
import { addTaskCommand } from './task-command.js';

const EXIT_CODES: Record<DequeueOutcome, number> = {
  cancelled: EXIT.ok,
  cancelling: EXIT.ok,
  finished: EXIT.conflict,
  'not-found': EXIT.notFound,
};

export function addDequeueCommand(program: Command): void {
  addTaskCommand(
    program,
    {
      usage: 'dequeue <uuid>',
      summary: 'cancel a task, or end a series',
      details:
        'It prints cancelled, cancelling (it is running, and has been told), finished (exit 4) or not-found (exit 3).',
      options: [verboseFlag()],
      examples: ['dequeue 6f1c0a52-93d4-8b7e-a1c4-900037a8eec1'],
    },
    async ({ admin, print }, id: string) => {
      const outcome = await admin.producer.dequeue(id);
      await print({ id, outcome }, outcome);
      process.exitCode = EXIT_CODES[outcome];
    },
  );
}
