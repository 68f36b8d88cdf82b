import { setTimeout } from 'node:timers/promises';
import { defineTask } from 'drovermq/producer';

/** Stands in for a language model: it gives the question back, a word at a time. */
async function* complete(question: string, signal: AbortSignal): AsyncGenerator<string> {
  for (const word of `You asked: ${question}`.split(/(?= )/)) yield setTimeout(40, word, { signal });
}

export const answer = defineTask({
  name: 'answer',
  async run(question: string, ctx) {
    let words = 0;
    for await (const token of complete(question, ctx.signal)) {
      void ctx.emit(token);
      void ctx.progress(++words);
    }
    return words;
  },
});
