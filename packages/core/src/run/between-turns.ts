/** From this size, a value is worth more care than to be sent and decoded at each turn of a workflow run. */
export const LARGE_FOR_A_TURN = 1024;
/** In characters of stored text. It holds a run whose input and data are both at their default limits. */
const MAX_KEPT = 32_000_000;

/** What a process keeps of suspended runs, in case it gets another of their turns. The oldest make room for the newest. */
export class KeptBetweenTurns<Value> {
  private readonly kept = new Map<string, { value: Value; size: number }>();
  private size = 0;

  put(key: string, value: Value, size: number): void {
    this.take(key);
    if (size < LARGE_FOR_A_TURN || size > MAX_KEPT) return;
    this.kept.set(key, { value, size });
    this.size += size;
    for (const oldest of this.kept.keys()) {
      if (this.size <= MAX_KEPT) return;
      this.take(oldest);
    }
  }

  /** The value is then the caller's alone. */
  take(key: string): Value | undefined {
    const entry = this.kept.get(key);
    this.kept.delete(key);
    this.size -= entry?.size ?? 0;
    return entry?.value;
  }
}
