import { useLayoutEffect, useState } from 'preact/hooks';
import { createStore } from '../data/store.js';

interface Claim {
  subject: string | undefined;
  rank: number;
  owner: symbol;
}

const claims = createStore<Claim[]>([]);

/** Of all the components that have `subject` to tell, it is true for one: the earliest of those with the lowest rank. */
export function useIsFirstToTell(subject: string | undefined, rank: number): boolean {
  const [owner] = useState(Symbol);
  useLayoutEffect(() => {
    if (subject === undefined) return undefined;
    claims.set([...claims.get(), { subject, rank, owner }]);
    return () => claims.set(claims.get().filter((claim) => claim.owner !== owner));
  }, [subject, rank]);
  const rivals = claims.use().filter((claim) => claim.subject === subject);
  return rivals.sort((a, b) => a.rank - b.rank)[0]?.owner === owner;
}
