import { text } from 'node:stream/consumers';
import { parseExactJson } from '@drover/admin/json';
import { queueName, type AnyTask } from '@drover/core';
import { usageError } from '../failures.js';
import { fanOutPlan } from '../import/fan-out.js';
import { Plan } from '../import/plan.js';
import { sendPlan } from '../import/send.js';
import { Source } from '../import/source.js';
import { withAdmin, type Invocation } from '../invocation.js';
import { stopSignal } from '../signals.js';
import { remark, write } from '../terminal/output.js';
import { plural, printable } from '../terminal/text.js';
import type { EnqueueFlags } from './enqueue-flags.js';
import { enqueueOne, runOptionsOf, uniqueOf } from './enqueue-request.js';
import { awaitFanOut } from './fan-out-wait.js';

/** Checks the whole input, and only then enqueues a task for each row. */
export async function enqueueFile(task: AnyTask | string, flags: EnqueueFlags): Promise<void> {
  const template = await readTemplate(flags.template);
  const path = flags.file ?? '-';
  const source = await Source.open(path, flags.encoding);
  try {
    if (source.isEmpty && path !== '-') throw usageError(`${source.name} is empty. Did its export fail?`);
    const plan = await Plan.of(source, {
      ...flags,
      template,
      schema: typeof task === 'string' ? undefined : task.input,
    });
    if (plan.rows.remark) remark(plan.rows.remark);
    await (flags.dryRun ? preview(plan) : withAdmin(flags, (invocation) => send(invocation, task, plan)));
  } finally {
    await source.close();
  }
}

async function readTemplate(argument: string | undefined): Promise<unknown> {
  if (!argument?.startsWith('@')) return argument === undefined ? undefined : parseExactJson(argument, '--template');
  const source = await Source.open(argument.slice(1));
  try {
    return parseExactJson(await text(source.text()), `The template in ${source.name}`);
  } finally {
    await source.close();
  }
}

async function preview(plan: Plan): Promise<void> {
  const count = await plan.check();
  for await (const batch of plan.batches()) {
    await write(batch.map(({ input }) => `${printable(JSON.stringify(input ?? null))}\n`).join(''));
  }
  remark(`A dry run: ${plural(count, 'task')} would be enqueued.`);
}

async function send(invocation: Invocation<EnqueueFlags>, task: AnyTask | string, plan: Plan): Promise<void> {
  const { admin, flags, print } = invocation;
  // Before the long first pass, so that a wrong name or address shows at once.
  const options = await runOptionsOf(admin, task, flags);
  await plan.check();
  const printIds = (ids: string[]) => write(ids.map((id) => `${flags.json ? JSON.stringify({ id }) : id}\n`).join(''));
  const sending = { skipped: flags.skip ?? 0, stopping: stopSignal(), onIds: flags.ids ? printIds : undefined };
  if (flags.wait) {
    const id = await admin.recordFanOut(task, options, () =>
      fanOutPlan(plan, { producer: admin.producer, task, options, ...sending }),
    );
    return awaitFanOut(invocation, id, sending.stopping);
  }

  const keyed = flags.key !== undefined || flags.unique !== undefined;
  const count = await sendPlan(plan, {
    enqueue: ({ input, key, unique }) =>
      enqueueOne(admin, task, input, keyed ? { ...options, key, unique: uniqueOf(unique, flags) } : options, flags),
    ...sending,
  });

  const name = typeof task === 'string' ? task : task.name;
  const queue = queueName(options.queue ?? (typeof task === 'string' ? '' : task.queue));
  const duplicates = flags.unique === undefined ? '' : ', less any whose --unique key was taken';
  const summary = `Enqueued ${plural(count, `${name} task`)} on ${queue}${duplicates}.`;
  if (flags.ids) remark(summary);
  else await print({ task: name, queue, enqueued: count }, printable(summary));
}
