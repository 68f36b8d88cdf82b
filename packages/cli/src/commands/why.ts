import type { Admin } from '@drover/admin';
import { causeOf, otherWarnings, queuesBehind, type Explanation, type QueueReport } from '@drover/admin/api';
import { DroverError, hasCode } from '@drover/core';
import type { Command } from 'commander';
import { addAdminCommand } from '../invocation.js';
import { paint, plural, printable } from '../terminal/text.js';

const REASON_WIDTH = 15;
const MAX_BEHIND = 20;

export function addWhyCommand(program: Command): void {
  addAdminCommand(
    program,
    {
      usage: 'why <id-or-queue>',
      summary: 'say why a task, or the tasks of a queue, are not running',
      details: 'It names only what holds them up now, most binding first, each with its remedy.',
      examples: ['why mail', 'why "$ID"', `why mail --json | jq -r '.[0].reason'`],
    },
    async ({ admin, print }, subject: string) => {
      const { reasons, otherwise } = await explain(admin, subject);
      await print(reasons, reasons.map(formatReason).join('\n') || printable(otherwise));
    },
  );
}

async function explain(admin: Admin, subject: string): Promise<{ reasons: Explanation[]; otherwise: string }> {
  const queue = await admin.queues.get(subject).catch(unless('INVALID_ARGUMENT'));
  if (queue) {
    const { waiting, running } = queue.counts;
    const otherwise = `Nothing holds up queue ${subject}: ${plural(waiting, 'task')} waiting, and ${running} running.`;
    return { reasons: queue.reasons, otherwise };
  }
  const reasons = await admin.tasks.explain(subject).catch(unless('NOT_FOUND'));
  if (!reasons) {
    throw new DroverError('NOT_FOUND', `There is no queue or task "${subject}" in the namespace "${admin.namespace}".`);
  }
  const task = reasons.length > 0 ? undefined : await admin.tasks.get(subject);
  return { reasons, otherwise: `Nothing holds it up${task ? `: it is ${task.state}` : ''}.` };
}

const unless = (code: 'INVALID_ARGUMENT' | 'NOT_FOUND') => (error: unknown) => {
  if (!hasCode(error, code)) throw error;
  return undefined;
};

function formatReason(explanation: Explanation): string {
  const cause = `${paint('yellow', explanation.reason.padEnd(REASON_WIDTH))}${printable(causeOf(explanation))}`;
  return `${cause}\n${' '.repeat(REASON_WIDTH)}${paint('bold', `→ ${printable(explanation.remedy)}`)}`;
}

/** A line for each reason of the queues that are behind, worst first, and for each pool that is down. */
export function formatHoldUps(queues: QueueReport[]): string[] {
  const line = (name: string, message: string) => paint('yellow', printable(`warning: ${name}: ${message}`));
  const behind = queuesBehind(queues);
  const more = behind.length - MAX_BEHIND;
  return [
    ...behind.slice(0, MAX_BEHIND).flatMap(({ name, reasons }) => reasons.map(({ message }) => line(name, message))),
    ...(more > 0 ? [paint('yellow', `And ${plural(more, 'more queue')}: \`drover doctor\` lists them all.`)] : []),
    ...queues.flatMap((queue) => otherWarnings(queue).map(({ message }) => line(queue.name, message))),
  ];
}
