import { defineTask, defineWorkflow } from 'drovermq';
import { describe, expect, it } from 'vitest';
import { reaches, useFleet } from '../support/fleet.js';

const fleet = useFleet();

describe('producer.data', () => {
  it('gives ctx.data of a run in any state, and nothing for what is no run that has begun', async () => {
    const plain = defineTask({ name: 'plain', run() {} });
    const workflow = defineWorkflow({
      name: 'drafting',
      data: () => ({ at: new Date(0), parts: [] as Buffer[], tags: new Map<string, number>() }),
      steps: (w) => [
        w.step('draft', ({ data }) => (data.parts.push(Buffer.from('one')), data.tags.set('a', 1))),
        w.waitFor('approval'),
        w.step('date', ({ data }) => ((data.at = new Date(5)), data.tags.delete('a'))),
        w.step('fail', () => Promise.reject(new Error('No.')), { attempts: 1 }),
      ],
    });
    const producer = fleet.producer();
    const [id, other] = [await producer.enqueue(workflow), await producer.enqueue(plain)];
    expect(await producer.data(workflow, id)).toBeUndefined();
    await fleet.worker({ tasks: [workflow, plain] });
    await reaches(producer, id, 'suspended');
    const parts = [Buffer.from('one')];
    expect(await producer.data(id)).toEqual({ at: new Date(0), parts, tags: new Map([['a', 1]]) });
    await producer.signal(id, 'approval');
    await reaches(producer, id, 'failed');
    expect(await producer.data(workflow, id)).toEqual({ at: new Date(5), parts, tags: new Map() });

    for (const none of [other, producer.newId(workflow), 'no such id']) {
      expect(await producer.data(none)).toBeUndefined();
    }
    await expect(producer.data(workflow, other)).rejects.toThrow('belongs to a task named "plain", not "drafting"');
    await expect(producer.data(plain as never, other)).rejects.toThrow('workflow must be a workflow, not a task');
    await expect(producer.data(7 as never)).rejects.toThrow('id must be');
  });
});
