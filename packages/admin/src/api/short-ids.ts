const UUID = '00000000-0000-0000-0000-000000000000';
const SHORTEST = 8;
/** Such an id begins with the child's index, which every fan-out has, so more of it is needed to tell it apart. */
const FAN_OUT_CHILD = /^0.{18}b.{4}f/;

/** The end of a UUID names its queue, so the start tells tasks apart. Another client's `queue:id` stays whole. */
export function shortId(id: string): string {
  return id.includes(':') ? id : id.slice(0, FAN_OUT_CHILD.test(id) ? 13 : SHORTEST);
}

/** Whether it is the start of a UUID, and no shorter than lists show it. */
export function isShortId(id: unknown): boolean {
  if (typeof id !== 'string' || id.length < SHORTEST || id.length >= UUID.length) return false;
  return UUID.startsWith(id.replace(/[\da-f]/gi, '0'));
}
