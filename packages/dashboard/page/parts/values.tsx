import { useFleet } from '../data/fleet.js';
import { compact, count, NONE, roughly, shorten, shortId, visibly } from '../format.js';
import { nodeLink, queueLink, taskLink } from '../route.js';

/** The word carries the meaning, and the colour only repeats it. */
export function Badge({ state }: { state: string }) {
  return (
    <span class="badge" data-state={state}>
      {state}
    </span>
  );
}

/** A user's text of any length. Its direction does not reorder what stands beside it. */
export function Clipped({ text, length = 120 }: { text: string; length?: number }) {
  const shown = shorten(text, length);
  return (
    <bdi class="clipped" title={shown === text ? undefined : text}>
      {shown.trim() ? visibly(shown) : JSON.stringify(shown)}
    </bdi>
  );
}

/** A name or a key in a list. */
export function Name({ of }: { of: string }) {
  return <Clipped text={of} length={44} />;
}

export function NeedsAttention({ when }: { when: boolean | undefined }) {
  return when ? <Badge state="needs attention" /> : null;
}

export function Time({ at }: { at: string | undefined }) {
  const { now } = useFleet();
  if (at === undefined) return <span class="muted">{NONE}</span>;
  const ahead = Math.round((Date.parse(at) - now) / 1000) * 1000;
  return (
    <time dateTime={at} title={`${new Date(at).toLocaleString()}\n${at}`}>
      {ahead === 0 ? 'now' : ahead > 0 ? `in ${roughly(ahead)}` : `${roughly(-ahead)} ago`}
    </time>
  );
}

/** From here on a count is rounded, so that a row of them fits its table. */
const LONG_COUNT = 1_000_000;

export function Count({ of, href, tone }: { of: number; href: string; tone?: 'bad' }) {
  if (of === 0) return <span class="muted">0</span>;
  return (
    <a class={tone ?? 'quiet'} href={href} title={of < LONG_COUNT ? undefined : count(of)}>
      {of < LONG_COUNT ? count(of) : compact(of)}
    </a>
  );
}

export function Meter({ used, of, label }: { used: number; of: number; label: string }) {
  return (
    <span class="meter">
      <progress value={used} max={Math.max(of, used, 1)} aria-label={label} />
      {count(used)} / {count(of)}
    </span>
  );
}

export function TaskId({ id }: { id: string }) {
  return (
    <a class="mono" href={taskLink(id)} title={id}>
      {shortId(id) === id ? <Name of={id} /> : shortId(id)}
    </a>
  );
}

export function QueueName({ name }: { name: string }) {
  return (
    <a href={queueLink(name)}>
      <Name of={name} />
    </a>
  );
}

export function NodeLink({ id, name }: { id: string; name: string }) {
  return (
    <a href={nodeLink(id)} title={id}>
      <Name of={name} />
    </a>
  );
}

export function Overridden({ when }: { when: boolean }) {
  if (!when) return null;
  return (
    <span class="badge" data-state="set" title="An operator set this. It outranks the value in code.">
      set
    </span>
  );
}
