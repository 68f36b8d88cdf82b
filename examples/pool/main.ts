// A pool of two processes: first alone, with no Redis, and then under a worker.
import { createPool, createProducer, createWorker } from 'drovermq';
import { convert, countPrimes } from './tasks.js';

const module = new URL('./tasks.ts', import.meta.url);
const pool = createPool({ name: 'math', module, size: 2, killGrace: '200ms', logger: false });
pool.on('process:died', ({ error }) => console.log(error.message));
await pool.start();

const limits = [1_000_000, 2_000_000];
const answers = await Promise.all(limits.map((below) => pool.run(countPrimes, below)));
answers.forEach(({ count, pid }, index) => console.log(`pid ${pid} found ${count} primes below ${limits[index]}`));

// This one would never end by itself.
await pool.run(countPrimes, Infinity, { timeout: '300ms' }).catch((error: Error) => console.log(error.message));

const namespace = 'example-pool';
const worker = createWorker({ namespace, pools: [pool] });
const producer = createProducer({ namespace });
await worker.start();
console.log(await producer.result(await producer.enqueue(convert)));
await Promise.all([worker.stop(), producer.close()]);
