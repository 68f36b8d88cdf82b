import type { ComponentChildren } from 'preact';
import { useEffect } from 'preact/hooks';
import { useFleet } from '../data/fleet.js';

interface TitledProps {
  title: string;
  /** Beside the title. */
  note?: ComponentChildren;
  actions?: ComponentChildren;
  children?: ComponentChildren;
}

export function View({ title, note, actions, children }: TitledProps) {
  const { namespace } = useFleet();
  useEffect(() => {
    document.title = `${title} · ${namespace} · Drover`;
  }, [title, namespace]);
  return (
    <>
      <header class="heading">
        <h1>{title}</h1>
        {note}
        <div class="actions">{actions}</div>
      </header>
      {children}
    </>
  );
}

export function Card({ title, note, actions, children }: TitledProps) {
  return (
    <section class="card" aria-label={title}>
      <header class="heading">
        <h2>{title}</h2>
        {note && <span class="muted">{note}</span>}
        <div class="actions">{actions}</div>
      </header>
      {children}
    </section>
  );
}

export function Empty({ children }: { children: ComponentChildren }) {
  return <p class="empty">{children}</p>;
}

/** What went wrong, which a screen reader says at once. */
export function Problem({ children }: { children: ComponentChildren }) {
  return (
    <p class="notice bad" role="alert">
      {children}
    </p>
  );
}

/** Terms whose value is absent are left out. */
export function Facts({ of }: { of: Record<string, ComponentChildren> }) {
  const known = Object.entries(of).filter(([, value]) => value !== undefined && value !== false);
  return (
    <dl class="facts">
      {known.map(([term, value]) => (
        <div key={term}>
          <dt>{term}</dt>
          <dd>{value}</dd>
        </div>
      ))}
    </dl>
  );
}

interface FigureProps {
  label: string;
  value: string;
  href?: string;
  tone?: 'bad' | false;
}

export function Figure({ label, value, href, tone }: FigureProps) {
  const content = [<span class="muted">{label}</span>, <strong class={tone || undefined}>{value}</strong>];
  return href ? (
    <a class="figure" href={href}>
      {content}
    </a>
  ) : (
    <div class="figure">{content}</div>
  );
}
