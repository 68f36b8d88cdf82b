// The code that wrote the fixture of fan-outs. A later release must be able to carry on from it with this same code.
import { defineQueue, defineTask, PermanentError, type FanOutSettled } from 'drovermq';
import { keep } from './definitions.js';

export const FIXTURE = 'format-1-fan-outs';

const queue = defineQueue({ name: 'rows', shards: 2, keep });

export const defineRow = (isBroken: boolean) =>
  defineTask({
    name: 'row',
    queue,
    key: { of: (n: number) => n },
    run(n: number) {
      if (isBroken && n === 1) throw new PermanentError('Row 1 is bad');
      return new Date(n);
    },
  });

export const defineDone = (settled: FanOutSettled[] = []) =>
  defineTask({
    name: 'done',
    queue: defineQueue({ name: 'done', keep }),
    run: (input: FanOutSettled) => void settled.push(input),
  });
