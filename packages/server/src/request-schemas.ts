import { parseExactJson } from '@drover/admin/json';
import { messageOf, TASK_STATES } from '@drover/core';
import { z } from 'zod';

// These check shapes. Ranges, names and durations are checked by the admin API, whose messages say more.

export const duration = z.union([z.number(), z.string()]).describe("Milliseconds, or text such as '1m30s'");
export const moment = z.union([z.number(), z.string()]).describe('Epoch milliseconds, or ISO 8601 with an offset');
export const rateLimit = z.strictObject({ max: z.int(), per: duration });
export const limits = z.strictObject({ concurrency: z.int().nullable(), rateLimit: rateLimit.nullable() }).partial();

const retention = z.union([
  z.literal(false),
  z.strictObject({ count: z.int(), age: duration, bytes: z.int() }).partial(),
]);
export const keep = z.union([z.literal(false), z.strictObject({ completed: retention, failed: retention }).partial()]);
export const keepChanges = z.union([
  z.literal(false),
  z.strictObject({ completed: retention.nullable(), failed: retention.nullable() }).partial(),
]);
export const selection = z.string().describe('From a dry run: change only the tasks that it counted');

const key = z.union([z.string(), z.number()]);
const scalar = z.union([z.string(), z.number(), z.boolean()]);

export const runOptions = z
  .strictObject({
    queue: z.string().describe('By default, the queue under which a worker has registered the task'),
    attempts: z.int(),
    backoff: z.union([
      duration,
      z.strictObject({
        delay: duration,
        factor: z.number().optional(),
        max: duration.optional(),
        jitter: z.number().optional(),
      }),
    ]),
    timeout: duration,
    expiresIn: duration,
    meta: z.record(z.string(), z.unknown()),
    key,
    priority: z.int(),
    keepResult: duration,
  })
  .partial();

export const enqueueOptions = runOptions.extend({
  unique: z.strictObject({ key, for: duration.optional() }).optional(),
  debounce: z.strictObject({ key, wait: duration }).optional(),
});

const VERSION_FILTER = 'Workflow runs that began on this version';
const state = z.enum(TASK_STATES);
const inputFields = z.record(z.string(), scalar.nullable());

export const taskFilter = z
  .strictObject({
    queue: z.string(),
    state: z.union([state, z.array(state)]),
    task: z.string(),
    parent: z
      .string()
      .describe('The id of a fan-out, for its children, or of a workflow run, for the tasks that it called'),
    schedule: z.string().describe('The id or name of the schedule that made it'),
    version: z.int().describe(VERSION_FILTER),
    node: z.string().describe('The id or name of the node that runs it, or last did'),
    key: z.string(),
    since: moment,
    until: moment,
    input: inputFields,
    meta: inputFields,
    error: z.string().describe('Text within the name, code or message of its error, its causes or its inner errors'),
    pastError: z.string().describe('The same for any attempt that has failed, also of a task that has completed'),
    failure: z.string().describe('The id of a group of failures'),
    needsAttention: z.boolean().describe('A bulk change takes runs that need attention only if this is true'),
  })
  .partial();

// In a query string everything is text.

const digitsAsNumber = (text: string) => (/^\d+$/.test(text) ? Number(text) : text);

export const queryInteger = z.string().regex(/^\d+$/, 'Expected a whole number').transform(Number);
export const queryDuration = z.string().transform(digitsAsNumber).describe("Milliseconds, or text such as '1m30s'");
export const queryMoment = z
  .string()
  .transform(digitsAsNumber)
  .describe('Epoch milliseconds, or ISO 8601 with an offset');

export function queryList<const Choice extends string>(choices: readonly Choice[]) {
  return z
    .string()
    .transform((text): unknown => text.split(','))
    .pipe(z.array(z.enum(choices)))
    .describe(`One or more, with commas between, of: ${choices.join(', ')}`);
}

function queryJson<Value>(schema: z.ZodType<Value>) {
  return z
    .string()
    .transform((text, context): unknown => {
      try {
        return parseExactJson(text, 'It');
      } catch (error) {
        context.addIssue(messageOf(error).replace(/\.$/, ''));
        return z.NEVER;
      }
    })
    .pipe(schema);
}

export const queryMetadata = queryJson(z.record(z.string(), scalar)).describe('A JSON object');

export const paging = { cursor: z.string().optional(), limit: queryInteger.optional() };

export const taskFilterQuery = taskFilter.extend({
  state: queryList(TASK_STATES).optional(),
  version: queryInteger.describe(VERSION_FILTER).optional(),
  needsAttention: z.stringbool().optional(),
  since: queryMoment.optional(),
  until: queryMoment.optional(),
  input: queryJson(inputFields).describe('Fields of the input, as a JSON object: {"user.id":7}').optional(),
  meta: queryJson(inputFields).describe('Fields of its meta, in the same way').optional(),
});
