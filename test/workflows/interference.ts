import { PutBack, type Journal, type JournalChange, type Middleware, type RunContext } from '@drover/core';

/** Middleware that gives a test the journal of each turn of a workflow, to watch or to tamper with. */
export function withJournal(visit: (journal: { -readonly [Key in keyof Journal]: Journal[Key] }) => void): Middleware {
  return (ctx, next) => {
    if (ctx.task !== 'child') visit((ctx as RunContext).port.journal);
    return next();
  };
}

/** Calls `decide` with each commit. Its answer ends the turn as a crash would, before the write or after it. */
export function onCommit(decide: (change: JournalChange) => 'before' | 'after' | undefined | void): Middleware {
  return withJournal((journal) => {
    const commit = journal.commit.bind(journal);
    journal.commit = async (change) => {
      const crash = decide(change);
      if (crash !== 'before') await commit(change);
      if (crash) throw new PutBack('The worker died.');
    };
  });
}
