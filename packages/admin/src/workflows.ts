import { checkIdentifier, checkInteger, checkName, checkOptions } from '@drover/core';
import { readCatalog, type Engine } from '@drover/engine';
import type { WorkflowAdmin } from './api/tasks.js';

export function createWorkflowAdmin(engine: Engine): WorkflowAdmin {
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
  };
}
