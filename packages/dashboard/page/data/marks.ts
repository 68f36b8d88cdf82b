import { describeDetail, type AuditEntry, type NodeStart } from '@drover/admin/api';
import { exactly, shortId } from '../format.js';
import type { Wire } from './request.js';

/** Something that may explain a turn in a chart. */
export interface Mark {
  at: number;
  kind: 'start' | 'change';
  text: string;
}

/** Of the changes that name no queue, these can bear on any. */
const FLEET_WIDE = /^(?:nodes\.|sharedLimits\.|tasks\.bulk$)/;

/** Newest first. */
export function marksOf(starts: Wire<NodeStart>[], changes: Wire<AuditEntry>[], queue?: string): Mark[] {
  const bears = (change: Wire<AuditEntry>) =>
    queue === undefined || (change.queue === undefined ? FLEET_WIDE.test(change.action) : change.queue === queue);
  return [
    ...starts.map(({ at, name }): Mark => ({ at: Date.parse(at), kind: 'start', text: `Node ${name} started` })),
    ...changes.filter(bears).map((change): Mark => ({ at: Date.parse(change.at), kind: 'change', text: say(change) })),
  ].sort((a, b) => b.at - a.at);
}

export const isTaskId = (target: string) => /^[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}$/.test(target);

function say({ actor, action, target, detail }: Wire<AuditEntry>): string {
  const details = describeDetail(detail, exactly);
  return `${actor}: ${action} ${isTaskId(target) ? shortId(target) : target}${details && `, ${details}`}`;
}
