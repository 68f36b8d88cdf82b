import { INDEX } from './keys.js';
import type { Visit } from './scope.js';

/** With more, a wake would read more of the list than it spares. */
const MAX_LISTED = 100;

/**
 * Keeps a list of the undos that one of a block's lists has opened, if the block is in a fork. Its entries then lie
 * among those of all other branches, which it would have to read to find them. `isNew` says that there are none yet.
 */
export function listOwnUndos(
  { run, cursor, lane }: Visit,
  list: 'steps' | 'compensation',
  prefix: string,
  isNew: boolean,
) {
  if (lane.length === 0) return;
  const { store, ledger, beforeSuspension } = run;
  const key = `${INDEX}${cursor.key}/${list}`;
  const numbers = isNew ? [] : store.read<number[]>(key);
  if (!numbers) return;
  const forget = () => store.get(key) !== undefined && store.remove(key);
  const save = () => {
    if (numbers.length > MAX_LISTED) forget();
    else if (store.get(key) !== JSON.stringify(numbers)) store.set(key, JSON.stringify(numbers));
  };
  ledger.byPrefix.set(prefix, numbers);
  beforeSuspension.add(save);
  cursor.onLeave(() => {
    ledger.byPrefix.delete(prefix);
    beforeSuspension.delete(save);
    forget();
  });
}
