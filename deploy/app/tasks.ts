// Sample work, so that the dashboards have something to show. Put your own tasks in its place.
import { setTimeout as sleep } from 'node:timers/promises';
import { defineSchedule, defineTask } from 'drovermq';

export const greet = defineTask({
  name: 'greet',
  queue: 'greetings',
  async run({ name }: { name: string }, { signal }) {
    await sleep(50, undefined, { signal });
    return `Hello, ${name}`;
  },
});

export const greetTheWorld = defineSchedule({
  name: 'greet-the-world',
  every: '2s',
  task: greet,
  input: { name: 'world' },
});
