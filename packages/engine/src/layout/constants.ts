// The values on which TypeScript and Lua, or several scripts, must agree.
//
// Lua reads them as `Shared.PINNED`. `Text.PINNED` is the same as a string, which spares Redis a conversion.

import { CHANGE_PREFIX, FUNCTION_FINGERPRINT, RECORD_PREFIX, SNAPSHOT } from '@drover/core';
import { LARGE_FOR_A_TURN, MAX_NOT_UNDONE, MAX_PRIORITY, MAX_STOP_REASON, MAX_WORKFLOW_CRASHES } from '@drover/core';
import { ENCRYPTION_OVERHEAD, FINGERPRINT_LENGTH, MAX_EMITTED_BYTES, SEALED_END, SEALED_START } from '@drover/core';

/** A task that has lost this many leases in a row may be what kills the workers. */
export const SUSPECT_FROM = 2;

/** In a queue's history, the row of the task names that have none of their own. */
export const OTHER_TASKS = '(other)';

export const SHARED = {
  /** BullMQ's number for Drover's priority 0: the middle of its range. */
  NORMAL_PRIORITY: 1_048_576,
  /** How far a task's priority may be from 0, either way. */
  MAX_PRIORITY,
  /** A ready task's score is its priority times this, plus its number in line. */
  PRIORITY_SPAN: 2 ** 32,
  /** A delayed task's score is its due time times this, plus a counter that keeps the order within a millisecond. */
  DELAY_SPAN: 4096,
  /** Added to the score of a finished run that needs attention. Retention never reaches that far. */
  PINNED: 1e15,

  /** Of a task's UUID. */
  ID_LENGTH: 36,

  /** For how many milliseconds Redis remembers a call or a chosen id, so that sending it again is harmless. */
  RECEIPT_LIFE: 11 * 60_000,
  /** A call or a reply holds this many bytes, or one item. Any Redis takes it, so a call that is too large has one culprit. */
  MAX_CALL_BYTES: 1_000_000,
  /** A task with a larger input or result is not prefetched, which bounds what waits in a worker. */
  MAX_PREFETCHED_BYTES: 65_536,
  /** A payload of up to this many bytes is too small for a budget of retention to note. */
  ALWAYS_SMALL: 512,

  /** What a task keeps of its latest logs, output and trace. */
  MAX_LOG_LINES: 1000,
  MAX_OUTPUT_BYTES: 32_768,
  MAX_TRACE_ENTRIES: 500,
  MAX_EMITTED_BYTES,
  /** The bytes of notices about watched tasks that a shard sends a client between two of its calls. */
  NEWS_WINDOW: 1024 * 1024,
  /** The length of BullMQ's event stream, unless a BullMQ client has set another. */
  MAX_EVENTS: 10_000,
  /** A longer result, progress or error message of a task's is not copied whole into that stream. */
  MAX_TEXT_IN_EVENT: 1024,

  /** The most milliseconds for which a shared limit's permits can wait to be used. */
  LONGEST_GRANT: 60_000,

  /** How long history keeps its minutes and its hours: a day and 30 days, and a little for a range that is being read. */
  MINUTES_LIFE: 86_400_000 + 5 * 60_000,
  HOURS_LIFE: 30 * 86_400_000 + 5 * 60_000,
  /** For how long a write of history that is sent again is known. */
  STATS_RECEIPT_LIFE: 3_600_000,
  /** How many numbers history has for a task name in a step: see stats/counts.ts. */
  STATS_COUNTS: 3 + 2 * 208,
  /** Which of them counts the tasks that failed. */
  STATS_FAILED: 1,
  /** How many task names have a history of their own in a queue. */
  MAX_STATS_NAMES: 50,
  OTHER_TASKS,

  SUSPECT_FROM,
  /** The limits on a workflow run that `core` applies too. */
  MAX_WORKFLOW_CRASHES,
  MAX_NOT_UNDONE,
  MAX_STOP_REASON,
  LARGE_FOR_A_TURN,
  /** The names in a run's journal that `core` reads too. */
  FUNCTION_FINGERPRINT,
  RECORD_PREFIX,
  SNAPSHOT,
  CHANGE_PREFIX,

  /** A fan-out's book keeps states and outcomes in pages of this many, the most that Redis stores compactly by default. */
  CHILDREN_PER_PAGE: 128,
  /** What a fan-out keeps of its children's results and errors. */
  MAX_OUTCOME_BYTES: 64 * 1024 * 1024,
  /** A busy book reports its counts this often, in milliseconds. */
  PROGRESS_EVERY: 500,
  /**
   * The `d.links` of a child that has no others. Version 0.1 keeps no books, but for this it keeps the child's outcome
   * until a book has taken it. Later versions know by `standIn` that they need not.
   */
  CHILD_LINKS: '{"keepResult":86400000,"standIn":true}',
  CHILD_REMOVED: '{"name":"DroverError","code":"NOT_FOUND","message":"The task was removed before its end was known."}',
  CANCELLED_MESSAGE: 'The task was cancelled.',
  EXPIRED_MESSAGE: 'The task expired before it could start.',

  /** The first format that may hold ciphertext. */
  ENCRYPTION_FORMAT: 2,
  /** What a script answers, having written nothing, to a client with no secret in an encrypted namespace. */
  NEEDS_SECRET: 'needs-secret',

  /** How a sealed text begins, how many of its characters are not base64, and how many bytes in that are not the user's. */
  SEALED_START,
  SEALED_FRAME: SEALED_START.length + FINGERPRINT_LENGTH + 1 + SEALED_END.length,
  ENCRYPTION_OVERHEAD,

  /** What add.lua answers in place of an id when it refuses a task. */
  NEEDS_KEY: 'needs-key',
  IS_WORKFLOW: 'is-workflow',
  /** With a state after it, the lock of a job that has ended and that BullMQ's own code has yet to finish. */
  HANDOVER_LOCK: 'handover-',
  /** Between the namespace and a client's id, in the name of the channel for its notices. */
  NOTICE_CHANNEL: ':to:',
  /** In place of a client's id, for a notice to every worker. */
  ALL_WORKERS: 'workers',
};

export const { ALL_WORKERS, MAX_PREFETCHED_BYTES } = SHARED;

/**
 * The records that are lists, since a table with named fields for each task would cost too much. Many of them are joined
 * in one flat list. In Lua `Claim.id` is 1, `Claim.name` is 2, and `Claim.SIZE` is how many fields there are.
 */
export const TUPLES = {
  /** What add.lua is sent. */
  NewTask: ['name', 'data', 'options', 'priority', 'extra'],
  /** What exchange.lua is sent, and what it answers. */
  Settlement: ['id', 'token', 'started', 'type', 'value', 'attempts', 'options', 'startedAt'],
  Claim: ['id', 'name', 'data', 'options', 'enqueuedAt', 'dueAt', 'started', 'extras'],
  /** What readCandidate() reads of a task that might be claimed. Only another client's job has the last two. */
  Candidate: ['name', 'data', 'options', 'enqueuedAt', 'dueAt', 'started', 'links', 'deferredFailure', 'repeats'],
  /** What exchange.lua stores of a call: which tasks it leased, by id the counts of starts that are above 1, and how many were not prefetched. */
  ExchangeReceipt: ['sequence', 'changed', 'leased', 'starts', 'placed'],
} as const;

/** The place of each field of a tuple, counted from `first`, and the tuple's size. */
export function offsetsOf<Field extends string>(fields: readonly Field[], first: 0 | 1) {
  const offsets = Object.fromEntries(fields.map((field, index) => [field, first + index]));
  return { ...(offsets as Record<Field, number>), SIZE: fields.length };
}
