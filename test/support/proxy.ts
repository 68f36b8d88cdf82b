import { once } from 'node:events';
import { connect, createServer, type AddressInfo, type Socket } from 'node:net';

export type Proxy = Awaited<ReturnType<typeof startProxy>>;

interface Rewrites {
  request?: (text: string) => string;
  reply?: (text: string) => string;
}

/** How late, in milliseconds, a timer may be without slowing a throttled link. */
const TIMER_SLACK = 5;

const rewritten = (chunk: Buffer, change?: (text: string) => string) =>
  change ? Buffer.from(change(chunk.toString('latin1')), 'latin1') : chunk;

/** A TCP proxy on loopback, in front of a server that the test started, that misbehaves on request. */
export async function startProxy(targetPort: number) {
  const sockets = new Set<Socket>();
  const crossing = new Set<Socket>();
  let mode: 'open' | 'down' | 'refusing' | 'frozen' | 'mute' = 'open';
  let latency = 0;
  let dropReplyTo: RegExp | undefined;
  let dropped = 0;
  let cutting: { request: RegExp; afterLosing?: RegExp } | undefined;
  let cuts = 0;
  let rewrites: Rewrites = {};
  let bytesPerSecond = Infinity;
  const freeAt = { request: 0, reply: 0 };

  /** All connections share the link. A sender waits for its chunk to cross, so its own buffers fill as they would. */
  function onArrival(sender: Socket, direction: keyof typeof freeAt, pass: (chunk: Buffer) => void) {
    sender.on('data', (chunk: Buffer) => {
      if (bytesPerSecond === Infinity) return pass(chunk);
      const now = performance.now();
      freeAt[direction] = Math.max(freeAt[direction], now - TIMER_SLACK) + (chunk.length / bytesPerSecond) * 1000;
      if (freeAt[direction] <= now) return pass(chunk);
      crossing.add(sender.pause());
      setTimeout(() => {
        crossing.delete(sender);
        pass(chunk);
        if (mode !== 'frozen') sender.resume();
      }, freeAt[direction] - now);
    });
  }

  function relay(client: Socket) {
    if (mode === 'down' || mode === 'refusing') return void client.destroy();
    const upstream = connect(targetPort, '127.0.0.1');
    let doomed = false;
    onArrival(client, 'request', (chunk) => {
      const isCut = cutting && !cutting.afterLosing && cutting.request.test(chunk.toString('latin1'));
      if (isCut) return void (cuts++, client.destroy());
      if (dropReplyTo?.test(chunk.toString('latin1'))) [doomed, dropReplyTo] = [true, undefined];
      upstream.write(rewritten(chunk, rewrites.request));
    });
    onArrival(upstream, 'reply', (reply) => {
      const chunk = rewritten(reply, rewrites.reply);
      // A script that Redis has yet to learn did not run, so its refusal is not the reply to lose.
      if (doomed && !chunk.includes('-NOSCRIPT')) return void (dropped++, client.destroy());
      if (cutting?.afterLosing?.test(chunk.toString('latin1'))) {
        cutting.afterLosing = undefined;
        return void client.destroy();
      }
      if (mode === 'mute') return void (doomed = true);
      if (latency > 0) setTimeout(() => client.write(chunk), latency);
      else client.write(chunk);
    });
    for (const [socket, peer] of [
      [client, upstream],
      [upstream, client],
    ] as const) {
      sockets.add(socket.setNoDelay());
      socket.on('error', () => {}).on('close', () => (sockets.delete(socket), peer.destroy()));
      if (mode === 'frozen') socket.pause();
    }
  }

  const server = createServer(relay).listen(0, '127.0.0.1');
  await once(server, 'listening');
  const { port } = server.address() as AddressInfo;
  const cut = () => sockets.forEach((socket) => socket.destroy());

  return {
    port,
    url: `redis://127.0.0.1:${port}`,
    /** Ends the current connections. New ones work. */
    cut,
    /** Ends the current connections and refuses new ones. */
    down: () => ((mode = 'down'), cut()),
    /** Refuses new connections, and keeps the current ones. */
    refuse: () => void (mode = 'refusing'),
    /** Holds all bytes, in both directions. */
    freeze: () => ((mode = 'frozen'), sockets.forEach((socket) => socket.pause())),
    /** Drops the current connections without a word to the client, as a NAT does. New ones work. */
    forget: () => sockets.forEach((socket) => socket.removeAllListeners('data').resume()),
    /** Changes what passes. Only an error line may change its length. */
    rewrite: (changes: Rewrites) => void (rewrites = changes),
    /** Passes requests on and swallows the replies. */
    mute: () => void (mode = 'mute'),
    delay: (millis: number) => void (latency = millis),
    /** Bounds each direction of the link. `heal` leaves it so; `Infinity` lifts it. */
    throttle: (rate: number) => void (bytesPerSecond = rate),
    /** Passes on the next request that matches, then cuts its connection in place of the reply. */
    dropReplyTo: (request: RegExp) => void (dropReplyTo = request),
    droppedReplies: () => dropped,
    /** Until `heal`, cuts a connection in place of each request that matches. It can begin by losing a certain reply. */
    cutAt: (request: RegExp, start: { afterLosing?: RegExp } = {}) => void (cutting = { request, ...start }),
    cuts: () => cuts,
    connections: () => sockets.size / 2,
    heal() {
      if (mode === 'mute' || latency > 0) cut();
      [mode, latency, cutting] = ['open', 0, undefined];
      sockets.forEach((socket) => crossing.has(socket) || socket.resume());
    },
    async close() {
      cut();
      await once(server.close(), 'close');
    },
  };
}
