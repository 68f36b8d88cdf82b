import { checkIdentifier, checkInteger, checkKey, checkName, checkOptions, decode, DroverError } from '@drover/core';
import { invalid, messageOf } from '@drover/core';
import { findTask, readCatalog, type Engine, type TaskAddress } from '@drover/engine';
import { readRun, readStepRecords } from '@drover/engine/admin';
import type { TimelineStep, WorkflowAdmin } from '../api/workflows.js';
import { wholeId } from '../tasks/short-ids.js';
import { toTimeline } from './timeline.js';

/** The dashboard asks for a timeline every two seconds, and one result may be megabytes. */
const RESULT_BYTES = { maxEach: 8 * 1024, maxTotal: 256 * 1024 };

export function createWorkflowAdmin(engine: Engine): WorkflowAdmin {
  async function addResults(address: TaskAddress, steps: TimelineStep[]): Promise<void> {
    const latestFirst = steps.filter(({ status, type }) => status === 'completed' && type !== 'sleep').reverse();
    const names = latestFirst.map(({ path }) => path);
    const records = await readStepRecords(engine, address, names, RESULT_BYTES);
    for (const [index, step] of latestFirst.entries()) {
      const record = records[index];
      if (typeof record === 'number') step.resultSize = record;
      else if (typeof record === 'string') Object.assign(step, { [record]: true, unopened: { result: record } });
      else if (record?.result) Object.assign(step, shownResult(record.result));
    }
  }

  return {
    async outline(workflow) {
      checkOptions(workflow, ['queue', 'name', 'version'], 'the workflow');
      const [queue, name] = [checkIdentifier(workflow.queue, 'queue'), checkName(workflow.name, 'name')];
      const version = workflow.version === undefined ? undefined : checkInteger(workflow.version, 'version', 0);
      const newestFirst = (await readCatalog(engine))
        .filter((entry) => entry.queue === queue && entry.task === name)
        .sort((a, b) => (b.version ?? 0) - (a.version ?? 0));
      return newestFirst.find((entry) => version === undefined || entry.version === version)?.outline;
    },

    async timeline(id) {
      const address = await findTask(engine, await wholeId(engine, checkKey(id, 'id')));
      const run = address && (await readRun(engine, address));
      if (!address || !run) return undefined;
      const timeline = toTimeline(run);
      if (run.isFunction) await addResults(address, timeline.steps);
      for (const { unopened } of timeline.steps) if (unopened?.result) timeline[unopened.result] = true;
      return { ...timeline, ...run.unopened };
    },

    async stepResult(id, step) {
      if (typeof step !== 'string' || step === '') throw invalid('step', "a step's name", step);
      const address = await findTask(engine, await wholeId(engine, checkKey(id, 'id')));
      const [record] = address ? await readStepRecords(engine, address, [step], { strict: true }) : [];
      if (typeof record !== 'object' || record.error) {
        const message = `Task ${id} has no finished step "${step}". Only a workflow that is a function keeps their results.`;
        throw new DroverError('NOT_FOUND', message);
      }
      try {
        return decode(record.result);
      } catch (cause) {
        const message = `The stored result of step "${step}" cannot be decoded: ${messageOf(cause)}`;
        throw new DroverError('INVALID_INPUT', message, { id, cause });
      }
    },
  };
}

/** One that is damaged does not hide the others. Asking for it gives the error. */
function shownResult(text: string): Pick<TimelineStep, 'result' | 'resultSize'> {
  try {
    return { result: decode(text) };
  } catch {
    return { resultSize: Buffer.byteLength(text) };
  }
}
