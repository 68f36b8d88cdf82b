import { defineQueue, defineTask } from 'drovermq/producer';

/** A lane is one connection of the application, whose transactions follow each other. `n` rises within it. */
export interface Order {
  lane: string;
  n: number;
}

// Nothing is kept of a finished task, so only the relay's own memory in Redis can prevent a second one.
export const queue = defineQueue({ name: 'orders', keep: { completed: false } });

export const shipping = (run?: (order: Order) => void) =>
  defineTask({ name: 'ship', queue, key: { of: ({ lane }: Order) => lane, ordered: true }, run });
