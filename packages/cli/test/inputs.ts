import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { onTestFinished } from 'vitest';
import { Plan, type PlanOptions } from '../src/import/plan.js';
import { Source } from '../src/import/source.js';

export type Options = PlanOptions & { encoding?: string };

export async function planOf(name: string, content: string | Buffer, options: Options = {}) {
  const folder = mkdtempSync(join(tmpdir(), 'drover-import-'));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  writeFileSync(join(folder, name), content);
  const source = await Source.open(join(folder, name), options.encoding);
  onTestFinished(() => source.close());
  return Plan.of(source, options);
}

/** The inputs that a file stands for, after both passes. */
export async function inputsOf(name: string, content: string | Buffer, options: Options = {}) {
  const plan = await planOf(name, content, options);
  await plan.check();
  const inputs = [];
  for await (const batch of plan.batches()) inputs.push(...batch.map(({ input }) => input));
  return inputs;
}
