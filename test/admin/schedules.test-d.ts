import type { Admin, ScheduleRun, TaskState } from 'drovermq';
import type { TestFleet } from 'drovermq/testing';
import { expectTypeOf } from 'vitest';

declare const admin: Admin;
declare const fleet: TestFleet;

expectTypeOf((await admin.schedules.get('nightly'))?.recentRuns).toEqualTypeOf<ScheduleRun[] | undefined>();
expectTypeOf<ScheduleRun['state']>().toEqualTypeOf<TaskState | undefined>();
// @ts-expect-error A prefix is text, and no pattern.
await admin.schedules.list({ prefix: /acme/ });

expectTypeOf(fleet.advance('3d', { timeout: '1m' })).resolves.toBeVoid();
// @ts-expect-error It needs a duration.
await fleet.advance();
