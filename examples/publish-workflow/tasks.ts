import { defineWorkflow, PermanentError } from 'drovermq';
import { z } from 'zod';

/** Stands in for a language model. Each call would cost money. */
async function askModel(prompt: string, answer: string): Promise<string> {
  console.log(`  model: ${prompt}`);
  return answer;
}

/** Stands in for the site. A real one would take `key` as the post's id, so that a repeat posts nothing. */
export const site = {
  isOpen: true,
  async post(text: string, key: string): Promise<string> {
    if (!site.isOpen) throw new PermanentError('The site is closed for maintenance.');
    console.log(`  site: posted "${text}"`);
    return `https://example.com/posts/${encodeURIComponent(key)}`;
  },
};

export const publish = defineWorkflow({
  name: 'publish',
  input: z.object({ topic: z.string() }),
  signals: { review: z.object({ by: z.string(), changes: z.string().optional() }) },

  run: async ({ topic }, flow) => {
    const outline = await flow.step('outline', () => askModel(`outline ${topic}`, 'wool, grass and dogs'));

    let wish = 'a first draft';
    for (let round = 1; ; round++) {
      // A name is used once in a run, so each has its round in it.
      const draft = await flow.step(`draft ${round}`, () => askModel(`write ${wish}`, `On ${outline}, take ${round}`));
      const { by, changes } = await flow.waitFor(`approval ${round}`, { signal: 'review', timeout: '3d' });
      if (changes === undefined) {
        const url = await flow.step('publish', (ctx) => site.post(draft, ctx.idempotencyKey));
        return { url, by };
      }
      wish = changes;
    }
  },
});
