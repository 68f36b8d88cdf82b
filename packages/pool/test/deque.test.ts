import fc from 'fast-check';
import { expect, test } from 'vitest';
import { Deque } from '../src/backlog/deque.js';

test('a deque behaves as an array does', () => {
  const steps = fc.array(fc.tuple(fc.constantFrom('front', 'back', 'remove'), fc.nat(20)));
  const property = fc.property(steps, (steps) => {
    const deque = new Deque();
    let model = [];
    steps.forEach(([action, target], item) => {
      if (action === 'remove') deque.remove(target);
      else deque.add(item, action);
      model = { front: [item, ...model], back: [...model, item], remove: model.filter((x) => x !== target) }[action];
      expect([deque.first, deque.size]).toEqual([model[0], model.length]);
    });
    expect(deque.clear()).toEqual(model);
    expect(deque.first).toBeUndefined();
  });
  fc.assert(property, { seed: 1 });
});
