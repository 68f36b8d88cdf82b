// Writes the fixture of function-fan-outs.ts: `tsx test/storage/write-function-fan-outs.ts`. A released fixture is never rewritten.
import { deferred, sinkOf } from '@drover/core';
import { createWorker, type Middleware } from 'drovermq';
import { FIXTURE, squares } from './function-fan-outs.js';
import { options, producer, saveAndExit, store, until } from './writer.js';

const stalled = deferred();
/** Stops a write of three inputs after the first. */
const stall: Middleware = (ctx, next) => {
  const sink = sinkOf(ctx.producer);
  const addChildren = sink.addChildren.bind(sink);
  sink.addChildren = async (id, firstIndex, chunk) => {
    if (chunk.length !== 3) return addChildren(id, firstIndex, chunk);
    await addChildren(id, firstIndex, chunk.slice(0, 1));
    stalled.resolve();
    return deferred<never>().promise;
  };
  return next();
};
const worker = createWorker({ ...options, tasks: [squares], middleware: [stall], shutdownTimeout: 0 });
await worker.start();

const waiting = await producer.enqueue(squares, [1, 2]);
await until(async () => (await producer.get(waiting))?.waitingFor?.[0]?.path === 'all');
await store('waiting', 'suspended', waiting);
const writing = await producer.enqueue(squares, [1, 2, 3]);
await stalled.promise;
await worker.stop();
await store('writing', 'waiting', writing);
await saveAndExit(FIXTURE, {});
