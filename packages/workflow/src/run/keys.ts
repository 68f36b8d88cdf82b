/**
 * Entries whose keys begin with this only say where to find the others. They hold for as long as the bookmark does, and
 * are made anew after any turn that read the whole journal.
 */
export const INDEX = '#';
export const BOOKMARK = '#bookmark';
export const groupKey = (cursor: string, from: number, to: number) => `#group:${cursor}:${from}-${to}`;
export const pageKey = (cursor: string, page: number) => `#page:${cursor}:${page}`;
export const routeKey = (call: string) => `#route:${call}`;
/** The elements of an iteration stand apart from its cursor, so that they are written once. */
export const collectionKey = (cursor: string) => `${cursor}+`;
/** A function's step that has started and not settled has a cursor: this, and then its name. */
export const OPEN_PREFIX = 'open:';
export const PLACE_PREFIX = 'was:';

/** What grows with a run. Whoever needs such an entry fetches it; a wake is given all the others. */
const FETCHED_ON_DEMAND = /^(undo:|unpaid:|child:|signal:|call:|change:|was:|data$|input|#(bookmark|group|page|route))/;
export const isFetchedOnDemand = (key: string) => FETCHED_ON_DEMAND.test(key);
