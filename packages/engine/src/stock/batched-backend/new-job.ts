import { optsEncodeMap, QueueKeys, type JobJson, type JobsOptions } from 'bullmq';

/** The fields of one job in add-jobs.lua. */
export type NewJob = [
  id: string,
  name: string,
  data: string,
  options: string,
  timestamp: number,
  delay: number,
  priority: number,
  lifo: boolean,
];

/** Options that ask nothing of the add but to be stored, and the three that say where the job goes. */
const COVERED_OPTIONS: ReadonlySet<string> = new Set<keyof JobsOptions>([
  'attempts',
  'backoff',
  'delay',
  'jobId',
  'keepLogs',
  'lifo',
  'priority',
  'removeOnComplete',
  'removeOnFail',
  'sizeLimit',
  'stackTraceLimit',
  'telemetry',
  'timestamp',
]);
const SHORT_NAMES: Partial<Record<string, string>> = optsEncodeMap;
/** A job with one of these ids would be stored under one of the queue's own keys. */
const TAKEN_IDS = new Set(Object.keys(new QueueKeys().getKeys('')).filter((name) => name !== ''));

/** Returns nothing for a job that is left to BullMQ's scripts. That includes any which could fail a whole batch. */
export function toNewJob(job: JobJson, id: string | undefined = ''): NewJob | undefined {
  const { name, data, timestamp, opts } = job;
  const { delay = 0, priority = 0, lifo } = opts;
  const wellFormed =
    typeof id === 'string' &&
    typeof name === 'string' &&
    typeof data === 'string' &&
    isCount(timestamp) &&
    isCount(delay) &&
    isCount(priority);
  if (!wellFormed || job.parentKey || job.repeatJobKey || TAKEN_IDS.has(id)) return undefined;
  const options = toStoredOptions(opts as JobsOptions);
  return options === undefined ? undefined : [id, name, data, options, timestamp, delay, priority, Boolean(lifo)];
}

function toStoredOptions(options: JobsOptions): string | undefined {
  const stored: Record<string, unknown> = {};
  for (const name in options) {
    const value = options[name as keyof JobsOptions];
    if (value === undefined) continue;
    if (!COVERED_OPTIONS.has(name)) return undefined;
    if (name === 'telemetry') [stored.tm, stored.omc] = [options.telemetry?.metadata, options.telemetry?.omitContext];
    else stored[SHORT_NAMES[name] ?? name] = value;
  }
  const text = JSON.stringify(stored);
  // BullMQ drops a null and refuses NaN, where JSON writes null for both.
  return text.includes(':null') ? undefined : text;
}

function isCount(value: unknown): boolean {
  return Number.isSafeInteger(value) && (value as number) >= 0;
}
