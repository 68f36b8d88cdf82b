import { deferred, DroverError, formatDuration, settlesWithin } from '@drover/core';
import { runSql, type LentClient, type Row } from '../pg.js';
import { quoteIdentifier, type Table } from '../table.js';

/** One connection to Postgres. Its first failure ends it, and so rolls back whatever it was doing. */
export class Connection {
  private failure: { error: unknown } | undefined;
  private interrupt: ((error: unknown) => void) | undefined;

  constructor(
    private readonly client: LentClient,
    private readonly table: Table,
    /** How long a statement may go unanswered. */
    private readonly patience: () => number,
  ) {
    client.on('error', this.close);
  }

  /** `wake` is called at each commit of an insert, and when the connection breaks, so that another can listen. */
  async listen(wake: () => void): Promise<void> {
    const { name, schema } = this.table;
    this.client.on('error', wake);
    this.client.on('notification', ({ payload }) => (schema ?? payload) === payload && wake());
    await this.run(`LISTEN ${quoteIdentifier(name)}`);
  }

  get isOpen(): boolean {
    return this.failure === undefined;
  }

  /** One call at a time. */
  async run(sql: string): Promise<Row[]> {
    if (this.failure) throw this.failure.error;
    const patience = this.patience();
    const answer = deferred<Row[]>();
    this.interrupt = answer.reject;
    runSql(this.client, this.table, sql).then(answer.resolve, this.close);
    if (!(await settlesWithin(answer.promise, patience))) {
      this.close(new DroverError('TIMEOUT', `Postgres gave no answer within ${formatDuration(patience)}.`));
    }
    return answer.promise;
  }

  /** Leaves it open, for the pool to lend again. */
  giveBack(): void {
    if (this.failure) return;
    this.client.off('error', this.close);
    this.client.release(false);
  }

  readonly close = (error: unknown = new DroverError('STOPPED', 'The relay has stopped.')): void => {
    if (this.failure) return;
    this.failure = { error };
    this.interrupt?.(error);
    // A silent server never answers the goodbye, and that must not keep the process alive.
    this.client.unref?.();
    this.client.release(true);
  };
}
