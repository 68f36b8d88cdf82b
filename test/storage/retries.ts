// The code that wrote the fixture of retried runs. A later release must be able to carry on from it with this same code.
import { defineQueue, defineWorkflow, PermanentError } from 'drovermq';
import { keep } from './definitions.js';

export const FIXTURE = 'format-1-retries';

export function definePost(isBroken: boolean, drafted = () => {}) {
  const upload = () => (isBroken ? Promise.reject(new PermanentError('The host is down')) : undefined);
  return defineWorkflow({
    name: 'post',
    queue: defineQueue({ name: 'posts', keep }),
    steps: (w) => [w.step('draft', drafted), w.step('upload', upload, { undo() {} })],
  });
}
