import type { AnyTask } from 'drovermq';
import { describe, expect, test } from 'vitest';
import * as tasks from './fixtures/run.js';
import { HOSTS, useHosts, type Host, type RunOptions } from './hosts.js';

const on = useHosts(new URL('fixtures/run.ts', import.meta.url));

/** A host that differs by design: why, and what it reports instead. Without that, the rule does not apply to it. */
type Difference = [reason: string, expected?: object];

interface Rule extends RunOptions {
  task: AnyTask;
  input?: unknown;
  expected: object;
  except?: Partial<Record<Host, Difference>>;
}

const attempts = (count: number) => Array.from({ length: count }, (_, index) => `attempt ${index + 1}`);
const completed = (result: unknown, logs = attempts(1)) => ({ state: 'completed', result, logs });
const failed = (error: object, logs = attempts(1)) => ({ state: 'failed', error, logs });
const like = (pattern: RegExp): unknown => expect.stringMatching(pattern);
const oneAttempt = (expected: object) => ({ 'pool.run': ['it makes one attempt', expected] as Difference });

const FACTS = {
  id: like(/^[\da-f-]{36}$/),
  task: 'facts',
  queue: 'default',
  input: new Map([[1n, new Date(7)]]),
  meta: { user: 1n },
  attempt: 1,
  maxAttempts: 3,
  scheduledFor: expect.any(Date),
  deps: { db: 'open' },
};
const NO_BLOBS = { 'pool.run': ['it has no Redis', failed({ message: like(/^ctx.blobs needs Redis/) })] as Difference };
const NO_KEY = `Nothing was held: task "holds-what-it-lacks" asked for hold: 'key', but its definition has no key.`;
const TIMEOUT = { code: 'TIMEOUT', message: 'The task ran past its timeout of 300ms.' };
const TWO_TIMEOUTS = ['attempt 1', 'TIMEOUT', 'attempt 2', 'TIMEOUT'];

const RULES: Record<string, Rule> = {
  'ctx describes the task': {
    task: tasks.facts,
    input: FACTS.input,
    meta: FACTS.meta,
    expected: completed(FACTS),
    except: oneAttempt(completed({ ...FACTS, maxAttempts: 1 })),
  },
  'the members of ctx work when destructured': {
    task: tasks.destructures,
    expected: { ...completed([new Set([1n]), false], ['attempt 1', 'a line']), progress: new Date(5) },
  },
  'a spread copies only the plain fields of ctx': {
    task: tasks.spreads,
    expected: completed({ attempt: 1, log: 'undefined' }),
  },
  'progress is stored as it was at the call': { task: tasks.changesProgress, expected: { progress: { done: 1 } } },
  'emitted values arrive in order, as they were at the call, with no await': {
    task: tasks.emits,
    expected: { emitted: [{ at: new Date(5) }, ...Array(300).keys()] },
  },
  'emit refuses what is not data': {
    task: tasks.emitsBadly,
    expected: completed({ code: 'INVALID_INPUT', message: like(/^The emitted value.call is a function/) }),
  },
  'past the limit on output the task goes on': {
    task: tasks.emitsTooMuch,
    expected: { ...completed('done'), emitted: ['first'] },
  },
  'undefined progress is null': { task: tasks.emptyProgress, expected: { progress: null } },
  'progress that is too large is logged, with no word of maxDataSize': {
    task: tasks.badProgress,
    input: 'large',
    expected: {
      ...completed(undefined, [
        'attempt 1',
        like(/^The progress was not stored: .*65536 bytes(?!.*maxData)/),
        'went on',
      ]),
      progress: 1,
    },
  },
  'progress that is no data is logged': {
    task: tasks.badProgress,
    expected: completed(undefined, ['attempt 1', like(/not stored: progress.callback is a function/), 'went on']),
  },
  'a log line is clipped text, and never fails the task': {
    task: tasks.oddLogs,
    expected: completed(undefined, ['attempt 1', `${'x'.repeat(4095)}…`, '7']),
  },
  'a checkpoint that is no data is refused': {
    task: tasks.badCheckpoint,
    expected: completed({
      refused: { code: 'INVALID_INPUT', message: like(/^The checkpoint is a function/) },
      isKept: true,
    }),
  },
  'a checkpoint over maxDataSize is refused': {
    task: tasks.badCheckpoint,
    input: 'large',
    expected: completed({ refused: { code: 'TOO_LARGE', message: like(/raise maxDataSize/) }, isKept: true }),
    except: { 'pool.run': ['nothing goes to Redis', completed({ isKept: false })] },
  },
  'a run that has ended cannot set the checkpoint': {
    task: tasks.writesLate,
    expected: { result: ['LEASE_LOST', 'first'] },
  },
  'a blob comes back as it went in, and belongs to its task': {
    task: tasks.storesBlobs,
    expected: completed({
      info: { size: 600_000, contentType: 'text/csv', isOwn: true },
      isIntact: true,
      texts: ['é', ''],
      deleted: [true, false],
    }),
    except: NO_BLOBS,
  },
  'blobs are found by filename and metadata, and listed in pages, newest first': {
    task: tasks.findsBlobs,
    expected: completed({ texts: ['August', 'July'], mismatch: 'NOT_FOUND', pages: [[5, 6], [4]], hasMore: false }),
    except: NO_BLOBS,
  },
  'a blob that is refused leaves nothing, and its stream is closed': {
    task: tasks.badBlobs,
    expected: completed({
      codes: [...Array<string>(5).fill('INVALID_ARGUMENT'), 'TOO_LARGE', 'NOT_FOUND'],
      isClosed: true,
      left: [],
    }),
    except: NO_BLOBS,
  },
  'a run that has ended can still put a blob': {
    task: tasks.putsLate,
    expected: { result: 'late' },
    except: { 'pool.run': ['it has no Redis'] },
  },
  "a child has its parent's meta unless it is given one, and passes it on": {
    task: tasks.callsWithMeta,
    meta: FACTS.meta,
    expected: completed({ plain: { grandchild: FACTS.meta }, own: { grandchild: { at: new Date(5) } }, none: [] }, []),
    except: { 'pool.run': ['it makes no calls'], step: ['the workflows are the same as on a worker'] },
  },
  "a function's fan-out counts the child that fails, and passes on its meta": {
    task: tasks.fansOut,
    meta: FACTS.meta,
    expected: completed(
      { counts: { total: 2, completed: 1, failed: 1 }, outcomes: [[1n, FACTS.meta], 'negative'] },
      [],
    ),
    except: {
      'pool.run': ['it has no Redis', failed({ message: like(/ctx.producer needs Redis/) }, [])],
      step: ['the workflows are the same as on a worker'],
    },
  },
  'a snooze keeps the checkpoint and uses no attempt': {
    task: tasks.snoozes,
    expected: completed('rested', ['attempt 1', 'attempt 1']),
  },
  'a hold on something that the task lacks is logged, and the retry comes all the same': {
    task: tasks.holdsWhatItLacks,
    expected: completed('second time', ['attempt 1', NO_KEY, 'attempt 2']),
    except: oneAttempt(failed({ message: 'later' }, ['attempt 1', NO_KEY])),
  },
  'so does the end of a snooze': {
    task: tasks.snoozesWithHold,
    expected: { state: 'completed', logs: ['attempt 1', like(/^Nothing was held.*no sharedLimit/), 'attempt 1'] },
  },
  'an error is retried until the attempts are used up': {
    task: tasks.throws,
    expected: failed({ name: 'TypeError', message: 'down', code: 'E_DOWN' }, attempts(3)),
    except: oneAttempt(failed({ name: 'TypeError', message: 'down', code: 'E_DOWN' })),
  },
  'so is a thrown value that is no error': {
    task: tasks.throwsText,
    expected: failed({ message: 'just text' }, attempts(3)),
    except: oneAttempt(failed({ message: 'just text' })),
  },
  'a PermanentError is not retried': { task: tasks.permanent, expected: failed({ message: 'never' }) },
  "nor is BullMQ's UnrecoverableError": { task: tasks.ported, expected: failed({ name: 'UnrecoverableError' }) },
  'nor is it in a step or an undo': {
    task: tasks.portedUndo,
    expected: failed({ message: 'never' }, ['ship', 'undo']),
  },
  'nor is a result that cannot be stored': {
    task: tasks.unstorable,
    expected: failed({ code: 'INVALID_INPUT', message: like(/^The result.callback is a function/) }),
    except: { step: ['its result is part of ctx.data', failed({ message: like(/callback is a function/) })] },
  },
  'the duration of a RetryError outranks the backoff': {
    task: tasks.choosesRetry,
    expected: completed('second time', attempts(2)),
    except: oneAttempt(failed({ name: 'RetryError', after: 1 })),
  },
  'so does its date': {
    task: tasks.choosesRetry,
    input: 'date',
    expected: completed('second time', attempts(2)),
    except: oneAttempt(failed({ name: 'RetryError', after: expect.any(Date) })),
  },
  'a RetryError uses an attempt': {
    task: tasks.retriesTooOften,
    expected: failed({ message: 'later' }, attempts(3)),
    except: oneAttempt(failed({ message: 'later' })),
  },
  'a backoff function gets the attempt and an Error': {
    task: tasks.ownBackoff,
    expected: completed('second time', attempts(2)),
    except: oneAttempt(failed({ message: 'soon' })),
  },
  'the default backoff stands in for a function that fails': {
    task: tasks.brokenBackoff,
    expected: { state: 'completed', result: 'second time' },
    except: oneAttempt(failed({ message: 'down' })),
  },
  'a timeout aborts the signal and uses an attempt, whatever the handler then returns': {
    task: tasks.slow,
    expected: failed(TIMEOUT, TWO_TIMEOUTS),
    except: {
      ...oneAttempt(failed(TIMEOUT, ['attempt 1', 'TIMEOUT'])),
      step: ['its error names the step', failed({ code: 'TIMEOUT', message: like(/step "only"/) }, TWO_TIMEOUTS)],
    },
  },
  'a log line has its time and attempt': {
    task: tasks.logsTwice,
    expected: { logLines: attempts(2).map((text, index) => ({ text, at: expect.any(Date), attempt: index + 1 })) },
    except: { 'pool.run': ['onLog is given each line as it comes'] },
  },
  'a cancellation aborts the signal, and holds whatever the handler then returns': {
    task: tasks.waits,
    cancel: true,
    expected: { state: 'cancelled', error: { code: 'TASK_CANCELLED' }, logs: ['attempt 1', 'TASK_CANCELLED'] },
    except: { runTask: ['its clock, and so cancelAfter, stands still while a handler runs'] },
  },
};

describe.each(HOSTS)('%s', (host) => {
  for (const [rule, { task, input, expected, except, ...options }] of Object.entries(RULES)) {
    const [reason, instead] = except?.[host] ?? [];
    if (reason && !instead) continue;
    test(reason ? `${rule}, but ${reason}` : rule, async () => {
      expect(await on(host)(task, input, options)).toMatchObject(instead ?? expected);
    });
  }
});
