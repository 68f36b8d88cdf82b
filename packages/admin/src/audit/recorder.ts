import { performance } from 'node:perf_hooks';
import { hasCode } from '@drover/core';
import type { AuditSection } from '@drover/engine/admin';
import type { AuditDetail } from '../api/audit.js';
import type { AuditLog, Note } from './log.js';

/** What an entry says besides who did it, and by which method. */
export type Account = Omit<Note, 'actor' | 'action'>;

/** A target as it is at one moment. */
export interface Sight {
  target?: string;
  queue?: string;
  state: Record<string, unknown>;
}

export interface Change<Result> {
  /** Used where a look does not name them better. */
  target: string;
  queue?: string;
  /** Called before and after. Undefined if the target does not exist. */
  look?: () => Promise<Sight | undefined>;
  /** What the change itself set. The look after it may already see another actor's change. */
  sets?: () => Sight['state'];
  /** For a target that has no id until it is made. */
  targetOf?: (result: Result) => string;
  facts?: (result: Result) => AuditDetail;
  /** False for a result that says that nothing was done. */
  wasMade?: (result: Result) => boolean;
  /** True for an error that comes after a part of the work. */
  wasCutShort?: (error: unknown) => boolean;
  /** Work of many steps, which has an entry while it goes on, in case it never ends. */
  isLong?: boolean;
}

const SAVE_EVERY = 1000;

/** Writes what one actor does by one method. No failure of its own reaches the caller of a change that was made. */
export class Recorder {
  constructor(
    readonly log: AuditLog,
    private readonly who: Pick<Note, 'actor' | 'action'> & { section: AuditSection },
    private readonly onFailure: (error: unknown) => void,
  ) {}

  async around<Result>(make: () => Promise<Result>, change: Change<Result>): Promise<Result> {
    // Any other fault of the arguments or the target is the change's to report. An outage need not be waited out twice.
    const before = await change.look?.().catch((error: unknown) => {
      if (hasCode(error, 'NOT_SENT')) throw error;
      return undefined;
    });
    const entry = new GrowingEntry(this);
    const save = (after: Sight | undefined, facts?: AuditDetail, named = change.target) => {
      const { target = named, queue = change.queue } = before ?? after ?? {};
      return entry.save({ target, queue, detail: { before: before?.state, after: after?.state, ...facts } });
    };
    const saveUnfinished = () => save(undefined, { cutShort: true });
    const timer = change.isLong ? setTimeout(() => void saveUnfinished(), SAVE_EVERY) : undefined;
    const result = await make()
      .finally(() => clearTimeout(timer))
      .catch(async (error: unknown) => {
        if (hasCode(error, 'OUTCOME_UNKNOWN')) await save(undefined, { unconfirmed: true });
        else if (change.wasCutShort?.(error)) await saveUnfinished();
        throw error;
      });
    if (change.wasMade?.(result) === false) return result;
    const seen = await change.look?.().catch(() => undefined);
    const after = change.sets ? { ...seen, state: { ...seen?.state, ...change.sets() } } : seen;
    await save(after, change.facts?.(result), change.targetOf?.(result));
    return result;
  }

  /** Resolves with the text that stands for the entry now. */
  async write(account: Account, replaces?: string): Promise<string | undefined> {
    const { section, ...who } = this.who;
    try {
      return await this.log.write(section, { ...who, ...account }, replaces);
    } catch (error) {
      this.onFailure(error);
      return replaces;
    }
  }
}

/** One entry for work that goes on. It is saved along the way, so that a process that is killed leaves its count. */
export class GrowingEntry {
  private saved: Promise<string | undefined>;
  private savedAt = performance.now();
  private isSaving = false;

  constructor(
    private readonly recorder: Recorder,
    stored?: string,
  ) {
    this.saved = Promise.resolve(stored);
  }

  saveIfDue(account: () => Account): void {
    if (!this.isSaving && performance.now() - this.savedAt >= SAVE_EVERY) void this.save(account());
  }

  async save(account: Account): Promise<void> {
    this.isSaving = true;
    await (this.saved = this.saved.then((stored) => this.recorder.write(account, stored)));
    this.isSaving = false;
    this.savedAt = performance.now();
  }
}
