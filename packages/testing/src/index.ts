export type { DrainOptions } from './drainer.js';
export {
  createRecordingProducer,
  type RecordedFanOut,
  type RecordedTask,
  type RecordingProducer,
} from './recording-producer.js';
export * from './redis-server.js';
export { runTask, type RunTaskOptions, type TaskReport, type TestRun } from './run-task.js';
export { startTestFleet, type TestFleet } from './test-fleet.js';
export type { TestOutput } from './test-output.js';
