import { once } from 'node:events';
import { connect, createServer, type AddressInfo } from 'node:net';

const NEVER_SET = new Int32Array(new SharedArrayBuffer(4));

/** A proxy on loopback that holds each of Redis's replies for at least `millis`. */
export async function openSlowLink(redisPort: number, millis: number) {
  const server = createServer({ noDelay: true }, (client) => {
    const redis = connect({ port: redisPort, host: '127.0.0.1', noDelay: true });
    client.on('data', (request) => redis.write(request));
    redis.on('data', (reply) => {
      const due = performance.now() + millis;
      setTimeout(() => {
        // Timers count whole milliseconds, and so can be early.
        Atomics.wait(NEVER_SET, 0, 0, due - performance.now());
        client.write(reply);
      }, millis);
    });
    client.on('error', () => {}).on('close', () => redis.destroy());
    redis.on('error', () => {}).on('close', () => client.destroy());
  }).listen(0, '127.0.0.1');
  await once(server, 'listening');
  return { port: (server.address() as AddressInfo).port, close: () => void server.close() };
}
