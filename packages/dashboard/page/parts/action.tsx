import { useState } from 'preact/hooks';
import { useFleet } from '../data/fleet.js';
import { messageOf } from '../data/request.js';
import { refresh } from '../data/use-load.js';
import { announce } from './toasts.js';

interface ActionProps {
  label: string;
  /** What it acts on, for those who hear the button without its row. */
  on?: string;
  /** Either opens a dialog, or makes the change and resolves with what to tell the operator. */
  run: () => Promise<string | void> | void;
}

/** A button that changes something, which only an admin may do. */
export function Action({ label, on, run }: ActionProps) {
  const mayChange = useFleet().role === 'admin';
  const [busy, setBusy] = useState(false);

  async function act(): Promise<void> {
    setBusy(true);
    try {
      const outcome = await run();
      if (outcome) {
        announce(outcome);
        refresh();
      }
    } catch (error) {
      announce(messageOf(error), { failed: true });
      refresh();
    }
    setBusy(false);
  }

  // While busy it is not `disabled`, which would drop the keyboard's focus.
  return (
    <button
      disabled={!mayChange}
      title={mayChange ? undefined : 'This needs an admin token.'}
      aria-label={on && `${label} ${on}`}
      aria-disabled={busy || !mayChange}
      onClick={() => busy || void act()}
    >
      {label}
    </button>
  );
}

interface PauseProps {
  name: string;
  paused: boolean;
  run: (verb: 'pause' | 'resume') => Promise<unknown>;
}

export function PauseOrResume({ name, paused, run }: PauseProps) {
  const toggle = () => run(paused ? 'resume' : 'pause').then(() => `${paused ? 'Resumed' : 'Paused'} ${name}.`);
  return <Action label={paused ? 'Resume' : 'Pause'} on={name} run={toggle} />;
}
