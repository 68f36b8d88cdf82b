import { createAdmin, type Explanation, type Reason } from 'drovermq';
import { expectTypeOf } from 'vitest';

const { queues, tasks } = createAdmin();
expectTypeOf(queues.explain).returns.resolves.toEqualTypeOf<Explanation[]>();
expectTypeOf(tasks.explain).returns.resolves.toEqualTypeOf<Explanation[]>();
expectTypeOf<Explanation['until']>().toEqualTypeOf<Date | undefined>();
expectTypeOf<'rate-limit'>().toExtend<Reason>();
expectTypeOf<'slow'>().not.toExtend<Reason>();
