export { createRecordingProducer, runTask, startTestFleet } from '@drover/testing';
export type {
  DrainOptions,
  RecordedFanOut,
  RecordedTask,
  RecordingProducer,
  RunTaskOptions,
  TaskReport,
  TestFleet,
  TestOutput,
  TestRun,
} from '@drover/testing';
