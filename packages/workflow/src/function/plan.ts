import { randomUUID } from 'node:crypto';
import { FUNCTION_FINGERPRINT, type Schema } from '@drover/core';
import { takesSignal } from '../nodes/wait-for.js';
import type { Plan, PlanSettings } from '../plan.js';
import { Conductor } from './conductor.js';
import { reopenFunction } from './ending.js';
import type { WorkflowFunction } from './flow.js';
import { resumeFromCopy } from './journal-copy.js';
import { WAKE_SIGNAL } from './late-news.js';

const FORMAT = 2;

export function planFunction(settings: PlanSettings, code: WorkflowFunction, output: Schema | undefined): Plan {
  const reader = { fingerprint: FUNCTION_FINGERPRINT, instance: randomUUID() };
  return {
    ...settings,
    format: FORMAT,
    fingerprint: FUNCTION_FINGERPRINT,
    awaitedSignals: { has: (name) => name === WAKE_SIGNAL || takesSignal(settings, name) },
    outline: { id: '', name: settings.name, type: 'workflow', branches: [] },
    resume: (journal, store) => resumeFromCopy(reader, journal, store),
    reopen(store) {
      reopenFunction(store);
      return FORMAT;
    },
    interpret: (run) => new Conductor(run, code, output),
  };
}
