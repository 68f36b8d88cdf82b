import { createAdmin, type EditableInput, type LogLine } from 'drovermq';
import { expectTypeOf } from 'vitest';

const { tasks } = createAdmin();

await tasks.retry('6f1c0a52', { input: { at: new Date() } });
await tasks.list({ meta: { 'user.id': 7 }, schedule: 'nightly', needsAttention: true, pastError: 'ECONNRESET' });
expectTypeOf(await tasks.input('6f1c0a52')).toEqualTypeOf<EditableInput>();

const task = await tasks.get('6f1c0a52');
expectTypeOf(task?.logs).toEqualTypeOf<string[] | undefined>();
expectTypeOf(task?.logLines).toEqualTypeOf<LogLine[] | undefined>();
expectTypeOf(task?.history.map(({ error }) => error.message)).toEqualTypeOf<string[] | undefined>();

// @ts-expect-error: `json` is text.
await tasks.retry('6f1c0a52', { json: {} });
