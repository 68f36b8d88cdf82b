/** The longest that systems allow between the clicks of a double click, by default. */
export const DOUBLE_CLICK = 500;
const SAME_SPOT = 5;

/**
 * The second click of a double click does nothing if the first pressed a button that acts. It is stopped before it
 * reaches any element, since by then another may be under the pointer: a dialog's button, or what a dialog covered.
 */
export function ignoreRepeatedPresses(): void {
  let press: MouseEvent | undefined;
  const forget = () => (press = undefined);

  function onClick(click: MouseEvent): void {
    // The keyboard's clicks have no count.
    if (click.detail === 0) return;
    if (press && isRepeat(press, click)) {
      click.preventDefault();
      click.stopPropagation();
    } else {
      const acts = click.target instanceof Element && click.target.closest('[data-acts], dialog button');
      press = acts ? click : undefined;
    }
  }

  addEventListener('click', onClick, { capture: true });
  // Nor may it move the focus, to a button that Enter would then press.
  addEventListener('mousedown', (event) => press && isRepeat(press, event) && event.preventDefault());
  addEventListener('input', forget);
  addEventListener('keydown', (event) => (event.key === 'Enter' && event.repeat ? event.preventDefault() : forget()));
}

function isRepeat(first: MouseEvent, next: MouseEvent): boolean {
  // A touch screen may count each tap as a first.
  const distance = Math.hypot(next.clientX - first.clientX, next.clientY - first.clientY);
  return next.detail > 1 || (next.timeStamp - first.timeStamp < DOUBLE_CLICK && distance < SAME_SPOT);
}
