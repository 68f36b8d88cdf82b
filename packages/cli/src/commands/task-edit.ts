import { readFile } from 'node:fs/promises';
import { buffer } from 'node:stream/consumers';
import type { Admin, RetryOptions } from '@drover/admin/api';
import { parseExactJson } from '@drover/admin/json';
import { DroverError, isObject, messageOf, ownProperty } from '@drover/core';
import type { Command, Option } from 'commander';
import { usageError } from '../failures.js';
import { flag, pairsFlag } from '../flags.js';
import { printableLines } from '../terminal/text.js';
import { addTaskCommand } from './task-command.js';

export interface EditFlags extends Pick<RetryOptions, 'exact'> {
  newInput?: string;
  inputFile?: string;
  set?: Record<string, string>;
}

export const editOptions = (): Option[] => [
  pairsFlag('--set <path=value>', 'with an id: change this field of its input, to JSON or else to text'),
  flag('--new-input <json>', 'with an id: replace its input').conflicts(['set', 'inputFile']),
  flag('--input-file <path>', 'the same from a file, such as `task input` prints; - is stdin').conflicts('set'),
  flag('--exact', 'a value without a tag does not keep the type, such as Date, that its place had'),
];

export const hasEdit = ({ set, newInput, inputFile }: EditFlags) => (set ?? newInput ?? inputFile) !== undefined;

export function addTaskInput(task: Command): void {
  addTaskCommand(
    task,
    {
      usage: 'input <id>',
      summary: "print a task's input for editing",
      details: 'It is JSON, in which a Date is {"$date": "…"}, a BigInt is {"$bigint": "…"}, and so on.',
      examples: ['task input "$ID" > input.json', 'task retry "$ID" --input-file input.json'],
    },
    async ({ admin, print }, id) => {
      const { json } = await admin.tasks.input(id);
      await print(JSON.parse(json), printableLines(json));
    },
  );
}

export async function editOf(admin: Admin, id: string, flags: EditFlags): Promise<RetryOptions> {
  const { set, newInput, inputFile, exact } = flags;
  if (!set) return { json: inputFile === undefined ? newInput : await readText(inputFile), exact };
  const { json, revision } = await admin.tasks.input(id);
  const input: unknown = JSON.parse(json);
  for (const [path, text] of Object.entries(set)) setField(input, path, text, exact);
  return { json: JSON.stringify(input), revision, exact };
}

async function readText(path: string): Promise<string> {
  try {
    return new TextDecoder('utf-8', { fatal: true }).decode(
      await (path === '-' ? buffer(process.stdin) : readFile(path)),
    );
  } catch (cause) {
    throw new DroverError('INVALID_INPUT', `Cannot read ${path} as UTF-8 text: ${messageOf(cause)}`, { cause });
  }
}

function setField(input: unknown, path: string, text: string, exact = false): void {
  const steps = path.split('.');
  const name = steps.pop() ?? '';
  const parent = steps.reduce(ownProperty, input);
  const isPlace = Array.isArray(parent) ? /^\d+$/.test(name) && Number(name) <= parent.length : isObject(parent);
  if (!isPlace) throw usageError(`--set ${path}: the input has no such place. \`task input\` shows it.`);
  // Defined, since assigning to `__proto__` would make no field.
  const value = toValue(text, ownProperty(parent, name), path, exact);
  Object.defineProperty(parent, name, { value, enumerable: true, writable: true, configurable: true });
}

/** Digits stay text where the field is text, as a postcode is, and keep all their places for a BigInt. */
function toValue(text: string, old: unknown, path: string, exact: boolean): unknown {
  const isNumber = /^-?\d+(?:\.\d+)?$/.test(text);
  const takesText =
    typeof old === 'string' || (ownProperty(old, '$bigint') ?? ownProperty(old, '$number')) !== undefined;
  const isJson = isNumber ? exact || !takesText : /^(?:["[{]|(?:true|false|null)$)/.test(text);
  return isJson ? parseExactJson(text, `--set ${path}`) : text;
}
