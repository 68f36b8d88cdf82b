import { useRef, useState } from 'preact/hooks';
import { useFleet } from '../data/fleet.js';
import { messageOf } from '../data/request.js';
import { refresh } from '../data/use-load.js';
import { DOUBLE_CLICK } from './one-press.js';
import { announce, type Outcome } from './toasts.js';
import { duringVisit } from './visit.js';

interface ActionProps {
  label: string;
  /** What it acts on, for those who hear the button without its row. */
  on?: string;
  /** Why it cannot be used at present. It stays in view, so that no other button takes its place. */
  unavailable?: string | false;
  /** Keeps one width for a label that changes. */
  flips?: boolean;
  /** Either opens a dialog, or makes the change and resolves with what to tell the operator. */
  run: () => Promise<Outcome | void> | void;
}

/** A button that changes something, which only an admin may do. */
export function Action({ label, on, unavailable, flips, run }: ActionProps) {
  const mayChange = useFleet().role === 'admin';
  const [busy, setBusy] = useState(false);
  // A second press can come before the next render.
  const pressed = useRef(false);

  async function act(): Promise<void> {
    if (pressed.current || unavailable) return;
    setBusy((pressed.current = true));
    const outcome = await duringVisit(run).catch((error: unknown) => ({ failure: messageOf(error) }));
    if (outcome) {
      announce(outcome);
      refresh();
      await new Promise((resolve) => setTimeout(resolve, DOUBLE_CLICK));
    }
    setBusy((pressed.current = false));
  }

  // While it is only busy or unavailable it is not `disabled`, which would drop the keyboard's focus.
  return (
    <button
      data-acts
      class={flips ? 'flips' : undefined}
      disabled={!mayChange}
      title={mayChange ? unavailable || undefined : 'Only an admin can do this.'}
      aria-label={on && `${label} ${on}`}
      aria-disabled={busy || !mayChange || Boolean(unavailable)}
      onClick={() => void act()}
    >
      {label}
    </button>
  );
}

interface PauseProps extends Pick<ActionProps, 'unavailable'> {
  name: string;
  paused: boolean;
  pause: () => Promise<Outcome>;
  resume: () => Promise<Outcome>;
}

export function PauseOrResume({ name, paused, pause, resume, unavailable }: PauseProps) {
  const [label, run] = paused ? ['Resume', resume] : ['Pause', pause];
  return <Action label={label} on={name} unavailable={unavailable} flips run={run} />;
}
