import { defineTask } from '@drover/core';
import { toClientSettings } from '@drover/redis';
import { Engine } from '@drover/engine';
import { ScheduleStore } from '@drover/engine/schedules';
import { createProducer, createScheduler, createWorker } from 'drovermq';
import { onTestFinished } from 'vitest';

/** Clients and services on the test's Redis, which end with the test. */
export function fleetOn(redis) {
  async function started(service) {
    onTestFinished(() => service.stop());
    await service.start();
    return service;
  }
  function closing(client) {
    onTestFinished(() => client.close());
    return client;
  }
  const engine = (options = {}) => closing(new Engine(toClientSettings({ ...redis.options, ...options })));
  return {
    engine,
    store: () => new ScheduleStore(engine()),
    producer: (options = {}) => closing(createProducer({ ...redis.options, ...options })),
    scheduler: (options = {}) => started(createScheduler({ ...redis.options, ...options })),
    worker: (options) => started(createWorker({ ...redis.options, ...options })),
  };
}

/** A task that records the slot and input of each run. */
export function recorder(options = {}, work = (): unknown => undefined) {
  const slots = [];
  const inputs = [];
  const run = (input, ctx) => (slots.push(ctx.scheduledFor.getTime()), inputs.push(input), work());
  return { slots, inputs, task: defineTask({ name: 'tick', ...options, run }) };
}

export const grid = (first, period, count) => Array.from({ length: count }, (_, index) => first + index * period);
