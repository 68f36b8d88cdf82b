import { parseExactJson } from '@drover/admin/json';
import { applySchema, DroverError, hasCode, pick, type AnyTask } from '@drover/core';
import type { Command } from 'commander';
import { usageError } from '../failures.js';
import { hasRowsOnStdin } from '../import/stdin.js';
import { hasPlaceholder } from '../import/template.js';
import { addCommand, withAdmin, type Invocation } from '../invocation.js';
import { formatData } from '../terminal/values.js';
import { printJson, remark } from '../terminal/output.js';
import { enqueueFile } from './enqueue-file.js';
import { checkFlagsFit, enqueueOptions, hasFlagOnlyFor, type EnqueueFlags, type Mode } from './enqueue-flags.js';
import { enqueueOne, findDefinition, runOptionsOf, uniqueOf } from './enqueue-request.js';

/** Long enough for a result to be read from a queue that keeps none. */
const KEEP_AWAITED_RESULT = 60_000;

export function addEnqueueCommand(program: Command): void {
  addCommand(
    program,
    {
      usage: 'enqueue <task> [json]',
      summary: 'add a task, a series, or a task for each row of a file',
      details:
        'It prints the UUID. Without [json], rows that are piped in are read like --file; with none, it adds one task without input.',
      options: enqueueOptions(),
      examples: [
        `enqueue sum '{"x":1,"y":2}' --wait`,
        `enqueue remind '{"user":7}' --in 2h --queue mail`,
        `enqueue report --cron '0 8 * * 1-5' --timezone Europe/Oslo --name daily-report`,
        `enqueue welcome --file users.csv --template '{"to":"{{email}}","age":"{{age|integer?}}"}'`,
        `enqueue resize --file images.jsonl --wait`,
        `jq -c '.users[]' export.json | drover enqueue welcome --file - --unique '{{id}}'`,
      ],
    },
    async (flags: EnqueueFlags, name: string, json: string | undefined) => {
      const mode = await modeOf(flags, json);
      checkFlagsFit(flags, mode);
      const task = (await findDefinition(name, flags)) ?? name;
      if (mode === 'bulk') return enqueueFile(task, flags);

      const input = json === undefined ? undefined : parseExactJson(json, 'The input');
      if (flags.dryRun) return preview(task, input);
      const enqueue = mode === 'one' ? single : series;
      await withAdmin(flags, (invocation) => enqueue(invocation, task, input));
    },
  );
}

async function modeOf(flags: EnqueueFlags, json: string | undefined): Promise<Mode> {
  if (json !== undefined && (flags.file !== undefined || !flags.input)) {
    throw usageError(`There is an input on the command line, and ${flags.input ? '--file' : '--no-input'} too.`);
  }
  if (flags.every !== undefined || flags.cron !== undefined) return 'series';
  if (flags.file !== undefined) return 'bulk';
  if (json !== undefined || !flags.input) return 'one';
  if (hasFlagOnlyFor(flags, 'bulk') || hasPlaceholder(`${flags.key} ${flags.unique}`)) {
    if (!process.stdin.isTTY) return 'bulk';
    throw usageError('Those flags are for many tasks. Pass --file, or pipe the rows in.');
  }
  if (!(await hasRowsOnStdin({ patient: !flags.wait && !hasFlagOnlyFor(flags, 'one') }))) return 'one';
  // Otherwise a script would work until the day when its rows were slow to come.
  if (flags.wait) throw usageError('There are rows on stdin. To enqueue them and wait for them all, add --file -.');
  return 'bulk';
}

async function preview(task: AnyTask | string, input: unknown): Promise<void> {
  if (typeof task !== 'string') await applySchema(task.input, input, 'input');
  await printJson(input);
}

async function single({ admin, flags, print }: Invocation<EnqueueFlags>, task: AnyTask | string, input: unknown) {
  const { debounce: key, debounceWait: wait } = flags;
  const options = {
    ...(flags.wait && { keepResult: KEEP_AWAITED_RESULT }),
    ...(await runOptionsOf(admin, task, flags)),
    id: flags.id,
    unique: uniqueOf(flags.unique, flags),
    ...(key !== undefined && wait !== undefined && { debounce: { key, wait } }),
  };
  const id = await enqueueOne(admin, task, input, options, flags).catch((error: unknown) => {
    if (!hasCode(error, 'OUTCOME_UNKNOWN') || !error.id) throw error;
    const advice = `To send it again without making a second task, add --id ${error.id}`;
    throw new DroverError(error.code, `${error.message}\n${advice}`, { cause: error, id: error.id });
  });
  if (!flags.wait) return print({ id }, id);

  if (!flags.json) remark(`Waiting for ${id}`);
  const result = await admin.producer.result(id, { timeout: flags.waitTimeout });
  await print({ id, result }, formatData(result));
}

async function series({ admin, flags, print }: Invocation<EnqueueFlags>, task: AnyTask | string, input: unknown) {
  const { every, cron = '', timezone } = flags;
  const id = await admin.producer.enqueueEvery(every ?? { cron, timezone }, task, input as never, {
    ...(await runOptionsOf(admin, task, flags)),
    ...pick(flags, ['name', 'overlap', 'catchUp', 'startAt', 'endAt', 'limit']),
  });
  const nextRunAt = (await admin.producer.get(id))?.nextRunAt;
  await print({ id, nextRunAt }, id);
  if (nextRunAt && !flags.json) remark(`Its next run is at ${nextRunAt.toISOString()}.`);
}
