// Two orders go through one workflow. The second cannot be shipped, so it is refunded and its stock released.
import { createProducer, createWorker } from 'drovermq';
import { makeInvoice, order } from './tasks.js';

const worker = createWorker({ tasks: [order, makeInvoice] });
const producer = createProducer();
await worker.start();

try {
  console.log('A large order, which needs approval:');
  const large = await producer.enqueue(order, {
    number: '1001',
    country: 'NO',
    lines: [{ sku: 'piano', price: 4200 }],
  });
  await producer.signal(order, large, 'approval', { by: 'sales' });
  console.log('  result:', await producer.result(large, { timeout: '30s' }));

  console.log('An order that fails after it was charged:');
  const lines = [
    { sku: 'tent', price: 300 },
    { sku: 'stove', price: 80 },
  ];
  const doomed = await producer.enqueue(order, { number: '1002', country: 'AQ', lines });
  await producer.result(doomed, { timeout: '30s' }).catch((error: { code?: string }) => {
    if (error.code !== 'TASK_FAILED') throw error;
  });

  const { state, trace = [] } = (await producer.get(doomed)) ?? {};
  console.log(`It ended ${state}, with this trace:`);
  for (const { path, status } of trace) console.log(`  ${status.padEnd(10)} ${path}`);
} finally {
  await Promise.all([worker.stop(), producer.close()]);
}
