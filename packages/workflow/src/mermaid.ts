import type { WorkflowOutline } from '@drover/core';

/** Where an arrow into the next node starts: a box, and what the arrow looks like. */
type Exit = { from: string; arrow: string };

const SHAPES: Record<string, [open: string, close: string]> = {
  workflow: ['([', '])'],
  condition: ['{', '}'],
  loop: ['{', '}'],
  iterate: ['{{', '}}'],
  parallel: ['{{', '}}'],
  compensated: ['[/', '/]'],
  sleep: ['(', ')'],
  waitFor: ['>', ']'],
  call: ['[[', ']]'],
};
const CAPTIONS: Record<string, string> = {
  loop: 'while ',
  iterate: 'for each of ',
  sleep: 'sleep: ',
  waitFor: 'wait for ',
};

export function toMermaid(workflow: WorkflowOutline): string {
  const lines = ['flowchart TD'];
  let boxes = 0;

  function box(type: string, name: string, entries: Exit[]): string {
    const id = `n${boxes++}`;
    const [open, close] = SHAPES[type] ?? ['[', ']'];
    lines.push(`  ${id}${open}"${CAPTIONS[type] ?? ''}${escape(name)}"${close}`);
    connect(entries, id);
    return id;
  }

  function connect(exits: Exit[], to: string): void {
    for (const { from, arrow } of exits) lines.push(`  ${from} ${arrow} ${to}`);
  }

  /** Draws a node, and returns the arrows that lead on from it. */
  function draw(entries: Exit[], { type, name, branches }: WorkflowOutline): Exit[] {
    const from = box(type, name, entries);
    const list = (index: number, arrow: string) => (branches[index]?.nodes ?? []).reduce(draw, [{ from, arrow }]);
    switch (type) {
      case 'condition':
        return [...list(0, '-->|yes|'), ...list(1, '-->|no|')];
      case 'loop':
      case 'iterate':
        connect(list(0, type === 'loop' ? '-->|yes|' : '-->|each|'), from);
        return [{ from, arrow: '-->|done|' }];
      case 'parallel':
        return branches.length > 0 ? branches.flatMap((_, index) => list(index, '-->')) : list(0, '-->');
      default: {
        const exits = list(0, '-->');
        list(1, '-.->|on error|');
        return exits;
      }
    }
  }

  box('workflow', 'end', draw([], workflow));
  return `${lines.join('\n')}\n`;
}

/** Anything that Mermaid, Markdown or HTML could read as syntax becomes an entity. */
function escape(name: string): string {
  return name.replace(/[^\p{L}\p{N} .,_?-]/gu, (character) => `#${character.codePointAt(0)};`);
}
