import { applySchema, checkKey, DroverError, encode, hasCode, messageOf, type Schema } from '@drover/core';
import { usageError } from '../failures.js';
import { ProgressBar } from '../terminal/progress-bar.js';
import { badLine, type Row } from './row.js';
import { openRows, type RowOptions, type RowReader } from './row-reader.js';
import type { Source } from './source.js';
import { compileTemplate, hasPlaceholder, type Template } from './template.js';

export interface PlanOptions extends RowOptions {
  template?: unknown;
  decimal?: 'point' | 'comma';
  /** Text with placeholders. */
  key?: string;
  unique?: string;
  /** Rows to leave out at the start. */
  skip?: number;
  schema?: Schema;
}

/** What one row asks for. */
export interface PlannedTask {
  input: unknown;
  /** About how many bytes the input takes. */
  size: number;
  key?: string;
  unique?: string;
}

const MAX_PROBLEMS = 10;
const BATCH = { length: 1000, size: 2 ** 20 };

/** The tasks that an input stands for. It holds none of them: each use reads the input again. */
export class Plan {
  private readonly template: Template;
  private readonly key?: Template;
  private readonly unique?: Template;

  private constructor(
    readonly source: Source,
    readonly rows: RowReader,
    private readonly options: PlanOptions,
  ) {
    const { template, key, unique, decimal = rows.decimal } = options;
    if (unique !== undefined && !hasPlaceholder(unique)) {
      throw usageError(`With one --unique key for all rows, only the first would be enqueued. Use a column: '{{id}}'.`);
    }
    this.template = template === undefined ? (row) => row : compileTemplate(template, decimal);
    this.key = key === undefined ? undefined : compileTemplate(key, decimal);
    this.unique = unique === undefined ? undefined : compileTemplate(unique, decimal);
  }

  static async of(source: Source, options: PlanOptions): Promise<Plan> {
    try {
      return new Plan(source, await openRows(source, options), options);
    } catch (error) {
      throw hasCode(error, 'INVALID_INPUT') ? refusal(source.name, [error.message]) : error;
    }
  }

  /** The first pass. Resolves with the number of tasks, or rejects with the first few rows that are wrong. */
  async check(): Promise<number> {
    const bar = new ProgressBar('Checking');
    const problems: string[] = [];
    let count = 0;
    let skip = this.options.skip ?? 0;
    try {
      for await (const row of this.rows.read()) {
        if (skip-- > 0) continue;
        try {
          const checked = applySchema(this.options.schema, this.toTask(row).input, 'input');
          if (checked instanceof Promise) await checked;
        } catch (error) {
          if (problems.push(badLine(row.line, messageOf(error)).message) === MAX_PROBLEMS) break;
        }
        bar.update(++count, this.source.progress);
      }
    } catch (error) {
      if (!hasCode(error, 'INVALID_INPUT')) throw error;
      problems.push(error.message);
    } finally {
      bar.clear();
    }
    if (problems.length > 0) throw refusal(`${this.source.name}, read as ${this.rows.format}`, problems);
    return count;
  }

  /** The second pass, in batches of bounded length and size. */
  async *batches(): AsyncGenerator<PlannedTask[]> {
    let batch: PlannedTask[] = [];
    let size = 0;
    let skip = this.options.skip ?? 0;
    for await (const row of this.rows.read()) {
      if (skip-- > 0) continue;
      const task = this.toTask(row);
      size += task.size;
      if (batch.push(task) < BATCH.length && size < BATCH.size) continue;
      yield batch;
      batch = [];
      size = 0;
    }
    if (batch.length > 0) yield batch;
  }

  private toTask({ value }: Row): PlannedTask {
    const input = this.template(value);
    return {
      input,
      size: encode(input, 'the input').length,
      key: this.key && checkKey(this.key(value), '--key'),
      unique: this.unique && checkKey(this.unique(value), '--unique'),
    };
  }
}

function refusal(input: string, problems: string[]): DroverError {
  const rest = problems.length === MAX_PROBLEMS ? '\n  The check stopped there.' : '';
  const lines = problems.map((problem) => `\n  ${problem.replaceAll('\n', ' ')}`).join('');
  return new DroverError('INVALID_INPUT', `Nothing was enqueued, because of this in ${input}:${lines}${rest}`);
}
