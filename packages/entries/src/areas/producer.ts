export type {
  DequeueOutcome,
  EnqueueManyOptions,
  EnqueueOptions,
  Producer,
  Recurrence,
  ResultOptions,
  SeriesOptions,
  SignalOptions,
} from '@drover/core';
export { createProducer, type ProducerOptions } from '@drover/producer';
