import { defineTask, defineWorkflow } from 'drovermq';
import { expect, test } from 'vitest';
import { useFleet } from '../support/fleet.js';

const fleet = useFleet();
const order = defineWorkflow({ name: 'order', steps: (w) => [w.step('charge', () => {})] });

test.for(['attempts', 'timeout'])('%s is refused for a workflow that is given by name', async (option) => {
  const producer = fleet.producer();
  const options = { queue: 'default', [option]: 5000 };
  const refusal = { code: 'INVALID_ARGUMENT', message: expect.stringContaining(`a run has no ${option}`) };
  const worker = await fleet.worker({ tasks: [order] });
  await expect(producer.enqueue('order', {}, options)).rejects.toMatchObject(refusal);
  await expect(producer.enqueueMany('order', [{}], options)).rejects.toMatchObject({ ...refusal, ids: [] });
  await expect(producer.enqueueEvery('1h', 'order', {}, options)).rejects.toMatchObject(refusal);

  await worker.stop();
  await fleet.worker({ tasks: [defineTask({ name: 'order', run: () => 'a task' })] });
  expect(await producer.result(await producer.enqueue('order', {}, options))).toBe('a task');
});
