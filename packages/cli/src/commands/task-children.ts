import { FINAL_STATES, headline } from '@drover/admin/api';
import { checkChoice, clip, type ChildOutcome, type FinalState } from '@drover/core';
import type { Command } from 'commander';
import { flag, list, type Parser } from '../flags.js';
import type { Invocation } from '../invocation.js';
import { formatTable } from '../terminal/table.js';
import { formatData, formatUnopened, stateCell } from '../terminal/values.js';
import { pageOptions, printPages, type PageFlags } from './common-verbs.js';
import { addTaskCommand } from './task-command.js';

const PREVIEW = 100;

const states: Parser = (text, name) => list(text, name).map((state) => checkChoice(state, FINAL_STATES, name));

export function addTaskChildren(task: Command): void {
  addTaskCommand(
    task,
    {
      usage: 'children <id>',
      summary: "list the results and errors of a fan-out's children that have ended",
      details: 'They are kept with the fan-out, so it also lists children that retention has removed.',
      options: [
        flag('-s, --state <list>', `in one of these states: ${FINAL_STATES.join(', ')}`, states),
        ...pageOptions(),
      ],
      examples: ['task children "$ID" --state failed', 'task children "$ID" --limit 5000 --json'],
    },
    (invocation: Invocation<PageFlags & { state?: FinalState[] }>, id: string) => {
      const { admin, flags } = invocation;
      return printPages(
        invocation,
        (page) => admin.tasks.children(id, { state: flags.state, ...page }),
        formatChildren,
      );
    },
  );
}

function formatChildren(children: ChildOutcome[]): string {
  if (children.length === 0) return 'No child that has ended matches.';
  return formatTable(children, {
    index: ({ index }) => index,
    id: ({ id }) => id,
    state: ({ state }) => stateCell(state),
    outcome: (child) => clip(formatOutcome(child), PREVIEW),
  });
}

function formatOutcome({ result, error, omitted, unopened }: ChildOutcome): string {
  if (omitted) return '(the fan-out had no room to keep it)';
  return error ? headline(error) : (formatUnopened(unopened?.result) ?? formatData(result).replaceAll(/\n\s*/g, ' '));
}
