// The code that wrote the fixture of functions. A later release must be able to carry on from it with this same code.
import { defineQueue, defineTask, defineWorkflow, PermanentError } from 'drovermq';
import { z } from 'zod';
import { keep } from './definitions.js';

export const FIXTURE = 'format-1-functions';
export const DRAFT = { at: new Date(86_400_000), bytes: Buffer.from('draft') };

const queue = defineQueue({ name: 'functions', keep });
export const upload = defineTask({ name: 'upload', queue: defineQueue({ name: 'uploads', keep }), run: () => 'url' });

/** While `isBroken`, its last step and that step's undo fail for the inputs that say so. `effects` hears of all work. */
export function defineArticle(isBroken: boolean, effects: string[] = []) {
  const work = <Value>(name: string, value: Value, fails = false) => {
    if (isBroken && fails) throw new PermanentError(`${name} is down`);
    effects.push(name);
    return value;
  };
  return defineWorkflow({
    name: 'article',
    queue,
    signals: { approval: z.string().transform((by) => by.toUpperCase()) },
    async run(input: 'plain' | 'calling' | 'failing' | 'owing', flow) {
      const draft = await flow.step('draft', () => work('draft', DRAFT));
      const spelling = await flow
        .step('spelling', () => Promise.reject(new PermanentError('no dictionary')))
        .catch((error: Error) => error.message);
      const early = await Promise.race([flow.waitFor('early', { signal: 'approval' }), flow.sleep('patience', 50)]);
      await flow.waitFor('start', { signal: 'approval' });
      const url = input === 'calling' ? await flow.call('upload', upload) : undefined;
      await flow.step('post', () => work('post', 1, input === 'failing' || input === 'owing'), {
        undo: (_, result) => work(`take down ${result}`, 0, input === 'owing'),
      });
      return { draft, spelling, early, url, by: await flow.waitFor('approval') };
    },
  });
}

export const vote = defineWorkflow({
  name: 'vote',
  queue: defineQueue({ name: 'votes', shards: 2, keep }),
  key: { of: (tenant: number) => tenant },
  run: (_, flow) => flow.waitFor('vote'),
});
