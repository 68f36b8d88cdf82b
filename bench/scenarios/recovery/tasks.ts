import { setTimeout } from 'node:timers/promises';
import { defineTask } from 'drovermq';

export const innocent = defineTask({ name: 'innocent', attempts: 1, run: (_: number) => setTimeout(200) });
