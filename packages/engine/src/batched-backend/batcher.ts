/** Small enough that 100 calls in flight make several batches, so that Node and Redis work at once. */
const MAX_CALLS = 34;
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
  private endOfTurn: NodeJS.Immediate | undefined;

  constructor(private readonly send: (requests: Request[]) => Promise<Reply[]>) {}

  call(request: Request, bytes: number): Promise<Reply> {
    return new Promise((resolve, reject) => {
      this.calls.push({ request, resolve, reject });
      this.bytes += bytes;
      if (this.calls.length >= MAX_CALLS || this.bytes >= MAX_BYTES) this.flush();
      else this.endOfTurn ??= setImmediate(() => this.flush());
    });
  }

  flush(): void {
    const { calls } = this;
    if (calls.length === 0) return;
    clearImmediate(this.endOfTurn);
    [this.calls, this.bytes, this.endOfTurn] = [[], 0, undefined];
    this.send(calls.map(({ request }) => request)).then(
      (replies) => replies.forEach((reply, index) => calls[index]?.resolve(reply)),
      (error: unknown) => calls.forEach(({ reject }) => reject(error)),
    );
  }
}
