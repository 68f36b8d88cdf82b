/** A view rests for so many times as long as its answer took, so that it keeps Redis busy for little of the time. */
const REST_PER_WORK = 15;
const LONGEST_REST = 20_000;

/** Gives the pause after each answer, from how long that took. One slow answer among quick ones does not lengthen it. */
export function createPace(every: number): (took: number) => number {
  let tookBefore = 0;
  return (took) => {
    const usual = Math.min(took, tookBefore);
    tookBefore = took;
    return Math.max(every, Math.min(usual * REST_PER_WORK, LONGEST_REST));
  };
}
