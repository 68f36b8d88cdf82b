import fc from 'fast-check';
import { expect, test } from 'vitest';
import { Line } from '../src/deque.js';

test('a line behaves as an array does', () => {
  const steps = fc.array(fc.tuple(fc.constantFrom('front', 'back', 'remove'), fc.nat(20)));
  const property = fc.property(steps, (steps) => {
    const line = new Line();
    let model = [];
    steps.forEach(([action, target], item) => {
      if (action === 'remove') line.remove(target);
      else line.add(item, action);
      model = { front: [item, ...model], back: [...model, item], remove: model.filter((x) => x !== target) }[action];
      expect([line.first, line.size]).toEqual([model[0], model.length]);
    });
    expect(line.clear()).toEqual(model);
    expect(line.first).toBeUndefined();
  });
  fc.assert(property, { seed: 1 });
});
