import { TASK_STATES, type ErrorRecord } from '@drover/core';
import { z } from 'zod';

/** Its name in the OpenAPI document. */
export const named = <Schema extends z.ZodType>(id: string, schema: Schema) => schema.meta({ id });

export const listOf = <Item extends z.ZodType>(item: Item) => z.object({ items: z.array(item) });
export const pageOf = <Item extends z.ZodType>(item: Item) =>
  listOf(item).extend({ cursor: z.string().optional().describe('Only its absence means the end') });

export const texts = z.array(z.string());
export const state = z.enum(TASK_STATES);
export const briefError = z.object({ name: z.string(), message: z.string(), code: z.string().optional() });
export const errorRecord: z.ZodType<Omit<ErrorRecord, 'kind' | 'cause' | 'errors'>> = named(
  'ErrorRecord',
  z.object({
    ...briefError.shape,
    stack: z.string().optional(),
    get cause() {
      return errorRecord.optional();
    },
    get errors() {
      return z.array(errorRecord).optional().describe('The inner errors of an AggregateError');
    },
    omittedErrors: z.number().optional().describe('How many more inner errors it had'),
    kind: z.string().optional().describe('The Drover class that it was an instance of'),
    after: z.union([z.number(), z.string()]).optional(),
    hold: z.enum(['key', 'queue', 'sharedLimit']).optional(),
    id: z.string().optional(),
  }),
);
export const activity = z.object({ running: z.number(), runs: z.number(), runTime: z.number(), waitTime: z.number() });

const unopened = z.enum(['encrypted', 'damaged']).optional();
export const marks = {
  encrypted: z.boolean().optional().describe('The server lacks the secret for some of its data'),
  damaged: z.boolean().optional().describe('Some of its encrypted data has been changed'),
};
export const unopenedMarks = {
  ...marks,
  unopened: z
    .object({ input: unopened, meta: unopened, progress: unopened, result: unopened })
    .optional()
    .describe('The values that are left out for those reasons'),
};

export const created = z.object({ id: z.string() });

export const problem = named(
  'Problem',
  z.object({
    error: z.object({
      code: z.string(),
      message: z.string(),
      id: z.string().optional(),
      index: z.number().optional(),
      ids: texts.optional(),
      written: z.number().optional().describe('Of a fan-out that stopped early: how many children it has'),
      reason: z.literal('no-tokens').optional().describe('A token is needed, and none exists yet'),
    }),
  }),
);
