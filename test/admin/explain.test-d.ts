import { createAdmin, type Explanation, type Reason } from 'drovermq';
import { expectTypeOf } from 'vitest';

const { queues, tasks } = createAdmin();
expectTypeOf(await queues.explain('mail')).toEqualTypeOf<Explanation[]>();
expectTypeOf(await tasks.explain('id')).toEqualTypeOf<Explanation[]>();
expectTypeOf<Explanation['until']>().toEqualTypeOf<Date | undefined>();
expectTypeOf<'rate-limit'>().toExtend<Reason>();
expectTypeOf<'slow'>().not.toExtend<Reason>();
