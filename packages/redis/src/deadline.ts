import { after, nextTurn } from '@drover/core';
import type { Link } from './link.js';

/** Time is counted in steps, not read from a clock: a blocked event loop then uses up one step, however long. */
const STEPS = 10;

/** Ends a call once `timeout` has passed, but lets the try under way go on for as long as its bytes move. */
export class Deadline {
  /** `performance.now()` when the try that is in flight was sent. */
  triedAt: number | undefined;
  private steps = 0;
  private movedAt = 0;
  private movedAtStep = 0;
  private cancelStep: () => void;

  constructor(
    private readonly timeout: number,
    private readonly link: Link,
    private readonly giveUp: () => void,
  ) {
    this.cancelStep = this.nextStep();
  }

  get hasPassed(): boolean {
    return this.steps >= STEPS;
  }

  cancel(): void {
    this.cancelStep();
  }

  private nextStep(): () => void {
    return after(this.timeout / STEPS, () => this.step());
  }

  private step(): void {
    this.steps++;
    const movedAt = this.link.progressedAt;
    if (movedAt > this.movedAt) [this.movedAt, this.movedAtStep] = [movedAt, this.steps];
    const isMoving = this.movedAt > (this.triedAt ?? Infinity) && this.steps - this.movedAtStep < STEPS;
    if (!this.hasPassed || isMoving) this.cancelStep = this.nextStep();
    // After a blocked event loop, timers come before I/O: let a reply that is already here be read first.
    else if (this.triedAt !== undefined) nextTurn(this.giveUp);
    else this.giveUp();
  }
}
