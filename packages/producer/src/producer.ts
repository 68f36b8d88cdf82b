import { checkInteger, checkOptions, DEFAULT_MAX_DATA_SIZE, producerOver, toMillis } from '@drover/core';
import type { Duration, Producer } from '@drover/core';
import { Engine } from '@drover/engine';
import { CLIENT_OPTIONS, toClientSettings, type ClientOptions } from '@drover/redis';
import { withRelayPort } from './prepared/relay-port.js';
import { withRelayLink } from './prepared/relay-link.js';
import { RedisSink } from './redis-sink.js';

export interface ProducerOptions extends ClientOptions {
  /** How long a call keeps trying while Redis is unreachable. Five seconds by default. */
  timeout?: Duration;
  /** Acknowledge a task only once this many replicas have it. */
  replicas?: number;
  /** The largest input, in bytes. 8 MiB by default. */
  maxDataSize?: number;
}

/** Redis takes no larger argument. */
const LARGEST_DATA_SIZE = 256 * 1024 * 1024;

export function checkMaxDataSize(size: unknown = DEFAULT_MAX_DATA_SIZE): number {
  return checkInteger(size, 'maxDataSize', 1, LARGEST_DATA_SIZE);
}

/** It connects at its first call. */
export function createProducer(options: ProducerOptions = {}): Producer {
  checkOptions(options, [...CLIENT_OPTIONS, 'timeout', 'replicas', 'maxDataSize'], 'the options of createProducer');
  const { timeout = 5000, replicas = 0, maxDataSize } = options;
  const limits = { replicas: checkInteger(replicas, 'replicas', 0), maxDataSize: checkMaxDataSize(maxDataSize) };
  const engine = new Engine(toClientSettings(options), toMillis(timeout, 'timeout', 1));
  const producer = createProducerOn(engine, limits);
  return { ...producer, close: () => producer.close().finally(() => engine.close()) };
}

/** A producer on someone else's engine. Its `close` sends what is pending and leaves the connections open. */
export function createProducerOn(engine: Engine, { replicas = 0, maxDataSize = DEFAULT_MAX_DATA_SIZE } = {}): Producer {
  const sink = new RedisSink(engine, replicas);
  const producer = producerOver(sink, {
    maxDataSize,
    overlapsChunks: true,
    shardsOf: (queue) => engine.queues.lastSeen(queue)?.shards.length,
    close: () => sink.close(),
  });
  return withRelayPort(withRelayLink(producer, engine), (outbox) => sink.records.openRelayPort(outbox));
}
