export type {
  ChildOutcome,
  DequeueOutcome,
  EnqueueManyOptions,
  EnqueueOptions,
  FanOutCounts,
  FanOutId,
  FanOutOptions,
  FanOutSettled,
  Producer,
  Recurrence,
  ResultOptions,
  SeriesOptions,
  SignalOptions,
} from '@drover/core';
export { createProducer, type ProducerOptions } from '@drover/producer';
