import { nextTurn } from '@drover/core';

/** Small enough that 100 calls in flight make two batches, so that Node and Redis work at once. */
const MAX_CALLS = 50;
const MAX_BYTES = 1024 * 1024;

interface Call<Request, Reply> {
  request: Request;
  resolve: (reply: Reply) => void;
  reject: (error: unknown) => void;
}

/** Gathers the calls of one turn of the event loop. `send` answers a list of requests with a list of replies. */
export class Batcher<Request, Reply> {
  private calls: Call<Request, Reply>[] = [];
  private bytes = 0;
  /** The batches that have been answered. The first is the one whose callers have this turn. */
  private readonly answered: (() => void)[] = [];

  constructor(private readonly send: (requests: Request[]) => Promise<Reply[]>) {}

  call(request: Request, bytes: number): Promise<Reply> {
    return new Promise((resolve, reject) => {
      this.calls.push({ request, resolve, reject });
      this.bytes += bytes;
      if (this.calls.length >= MAX_CALLS || this.bytes >= MAX_BYTES) this.flush();
      else if (this.calls.length === 1) this.flushAtEndOfTurn();
    });
  }

  flush(): void {
    const { calls } = this;
    if (calls.length === 0) return;
    [this.calls, this.bytes] = [[], 0];
    this.send(calls.map(({ request }) => request)).then(
      (replies) => this.deliver(() => replies.forEach((reply, index) => calls[index]?.resolve(reply))),
      (error: unknown) => calls.forEach(({ reject }) => reject(error)),
    );
  }

  private flushAtEndOfTurn(): void {
    const { calls } = this;
    nextTurn(() => this.calls === calls && this.flush());
  }

  /** One batch a turn. Callers that resume together call again together, and then Node and Redis wait for each other. */
  private deliver(resume: () => void): void {
    if (this.answered.push(resume) === 1) this.resumeFirst();
  }

  private resumeFirst(): void {
    this.answered[0]?.();
    nextTurn(() => {
      this.answered.shift();
      if (this.answered.length > 0) this.resumeFirst();
    });
  }
}
