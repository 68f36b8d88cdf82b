import type { Socket } from 'node:net';
import { performance } from 'node:perf_hooks';
import { formatDuration, startTimer } from '@drover/core';
import type { Redis } from 'ioredis';
import { primariesOf, type RedisClient } from './client.js';

/** Silence is counted in looks, not read from a clock: a blocked event loop then counts as one look, however long. */
const LOOKS = 20;
/** In bytes a millisecond. Buffers on the way swallow a request at once, and show nothing of its progress after that. */
const SLOWEST_UPLOAD = 256;

interface LinkOptions {
  /** A server that owes a reply, and is silent for this long, is taken for gone. A large request is given longer. */
  silenceLimit: number;
  /** Whether a link counts as making progress for as long as a large request may still be on its way. */
  trustsUploads: boolean;
}

/** What has been seen of one server's connection. */
class Wire {
  /** `performance.now()` when a byte was last seen to move. */
  movedAt = 0;
  progressedAt = 0;
  private silentLooks = 0;
  private unsentAtLastLook = 0;
  private uploadRate = SLOWEST_UPLOAD;

  constructor(
    private readonly server: Redis,
    private readonly options: LinkOptions,
  ) {
    server.on('connect', () => this.watch(server.stream));
  }

  get owesReply(): boolean {
    return this.server.commandQueue.length > 0 || this.server.status === 'connecting';
  }

  private watch(socket: Socket): void {
    const lookAgain = () => {
      if (socket.destroyed) return;
      this.look(socket);
      startTimer(this.options.silenceLimit / LOOKS, lookAgain, { unref: true });
    };
    socket.on('data', () => this.onMoved());
    this.silentLooks = this.unsentAtLastLook = 0;
    lookAgain();
  }

  private onMoved(): void {
    this.movedAt = this.progressedAt = performance.now();
    this.silentLooks = 0;
  }

  private look(socket: Socket): void {
    const unsent = unsentBytes(socket);
    if (this.unsentAtLastLook > 0 && unsent !== this.unsentAtLastLook) this.onMoved();
    this.unsentAtLastLook = unsent;

    const oldest = this.server.commandQueue.peekFront()?.command;
    this.silentLooks = oldest ? this.silentLooks + 1 : 0;
    if (!oldest) return;
    const { silenceLimit, trustsUploads } = this.options;
    const silence = ((this.silentLooks - 1) * silenceLimit) / LOOKS;
    const uploadTime = Math.floor(bytesIn(oldest.args) / this.uploadRate / 1000) * 1000;
    if (trustsUploads && silence < uploadTime) this.progressedAt = performance.now();
    if (silence < silenceLimit + uploadTime) return;
    // In case the link is slower still, so that any request gets through in the end.
    if (uploadTime > 0) this.uploadRate = Math.max(1, this.uploadRate / 2);
    socket.destroy(new Error(`Redis was silent for ${formatDuration(Math.round(silence))}`));
  }
}

/** Watches the bytes on a client's connections, and drops one that owes a reply and has gone silent. */
export class Link {
  private readonly wires = new WeakMap<Redis, Wire>();

  constructor(
    private readonly client: RedisClient,
    options: LinkOptions,
  ) {
    const add = (server: Redis) => this.wires.set(server, new Wire(server, options));
    if ('slots' in client) client.on('+node', add);
    else add(client);
  }

  /** `performance.now()` when bytes were last seen to move. */
  get movedAt(): number {
    return this.latest('movedAt');
  }

  /** The same, or later if a large request was then trusted to be on its way. */
  get progressedAt(): number {
    return this.latest('progressedAt');
  }

  /** Of a cluster's primaries that owe a reply, the quietest counts. */
  private latest(time: 'movedAt' | 'progressedAt'): number {
    const wires = primariesOf(this.client).flatMap((server) => this.wires.get(server) ?? []);
    const owing = wires.filter((wire) => wire.owesReply);
    const times = (some: Wire[]) => some.map((wire) => wire[time]);
    return owing.length > 0 ? Math.min(...times(owing)) : Math.max(0, ...times(wires));
  }
}

/** Of the write in progress. Node's own socket timeout reads the same figure; `writableLength` falls only at its end. */
function unsentBytes(socket: Socket): number {
  return (socket as { _handle?: { writeQueueSize?: number } })._handle?.writeQueueSize ?? 0;
}

function bytesIn(args: unknown[]): number {
  return args.reduce<number>((sum, value) => sum + ((value as string | Buffer).length ?? 0), 0);
}
