/** The presses whose work is still going on, by whether the operator has since left the view in which they were made. */
const pending = new Set<{ isLeft: boolean }>();

/** The operator has gone to another view, or has been signed out. */
export function endVisit(): void {
  for (const press of pending) press.isLeft = true;
}

export async function duringVisit<Value>(work: () => Promise<Value> | Value): Promise<Value> {
  const press = { isLeft: false };
  pending.add(press);
  try {
    return await work();
  } finally {
    pending.delete(press);
  }
}

/** Whether what happens now comes of a press in a view that the operator has left, as after a slow count. */
export const isAfterVisit = () => pending.size > 0 && [...pending].every(({ isLeft }) => isLeft);
