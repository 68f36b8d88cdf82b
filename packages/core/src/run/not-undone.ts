import { decode } from '../data/codec.js';
import { clip } from '../errors/error-record.js';

/** How many lines `notUndone` has at most for a run that was stopped, and how much of the reason is in each. */
export const MAX_NOT_UNDONE = 100;
export const MAX_STOP_REASON = 200;

/**
 * The `notUndone` of a run that has ended, given its journal and what it last reported. If it was stopped from outside,
 * for `reason`, that includes every undo that it owes and every child that it awaits.
 * For a journal in Redis, the engine's runs/lua/stopped-run.lua does the same.
 */
export function notUndoneAtEnd(entries: ReadonlyMap<string, string>, reported: string[], reason: string): string[] {
  const header = entries.get('run');
  if (header === undefined || 'endedIn' in JSON.parse(header)) return reported;
  const paths = new Set<string>();
  for (const [key, text] of [...entries].reverse()) {
    if (key.startsWith('undo:')) paths.add((decode(text) as { path: string }).path);
    else if (key.startsWith('call:')) paths.add(key.replace(/^call:\d+:/, ''));
  }
  const why = clip(reason, MAX_STOP_REASON);
  const lines = [
    ...reported,
    ...[...paths].slice(0, MAX_NOT_UNDONE).map((path) => `${path}: the run was stopped: ${why}`),
  ];
  if (paths.size > MAX_NOT_UNDONE) lines.push(`and ${paths.size - MAX_NOT_UNDONE} more`);
  return lines.length > 0 ? lines : [`The run was stopped before its end: ${why}`];
}
