import { useRef } from 'preact/hooks';
import type { Fleet } from './data/fleet.js';
import { sum } from './data/sum.js';
import { access, setToken } from './data/request.js';
import type { Load } from './data/use-load.js';
import { compact } from './format.js';
import { answersOf } from './parts/dialog.js';
import { Toasts } from './parts/toasts.js';
import { go, link, taskLink } from './route.js';
import { useShortcuts } from './shortcuts.js';
import { ThemePicker } from './theme.js';

const SECTIONS = Object.entries({
  '': 'Overview',
  queues: 'Queues',
  tasks: 'Tasks',
  failures: 'Failures',
  nodes: 'Nodes',
  schedules: 'Schedules',
  singletons: 'Singletons',
  'shared-limits': 'Shared limits',
  audit: 'Audit',
});

export function Sidebar({ section, load: { value: fleet, error } }: { section: string; load: Load<Fleet> }) {
  const lookup = useRef<HTMLInputElement>(null);
  useShortcuts({
    '/': () => lookup.current?.focus(),
    ...Object.fromEntries(SECTIONS.map(([name], index) => [index + 1, () => go(link(name))])),
  });
  const failed = sum(fleet?.queues ?? [], ({ counts }) => counts.failed);
  const connection = error ? 'offline' : fleet ? 'live' : 'connecting';

  return (
    <aside class="sidebar">
      <a class="brand quiet" href={link('')}>
        <img src="icon.svg" alt="" /> Drover
      </a>
      <form
        role="search"
        aria-label="Task by id"
        onSubmit={(event) => {
          event.preventDefault();
          const { id } = answersOf(event.currentTarget);
          if (id) go(taskLink(id));
          event.currentTarget.reset();
        }}
      >
        <input
          ref={lookup}
          name="id"
          aria-label="Task id"
          aria-keyshortcuts="/"
          placeholder="Go to task id  /"
          autocomplete="off"
        />
      </form>
      <nav aria-label="Sections">
        {SECTIONS.map(([name, title], index) => (
          <a href={link(name)} aria-current={name === section ? 'page' : undefined} aria-keyshortcuts={`${index + 1}`}>
            {title}
            {name === 'failures' && failed > 0 && (
              <span class="badge" data-state="failed">
                {compact(failed)}
              </span>
            )}
            <kbd aria-hidden="true">{index + 1}</kbd>
          </a>
        ))}
      </nav>
      <Toasts />
      <footer>
        <p>
          <span class="badge" data-state={connection} role="status" aria-label="Connection">
            {connection}
          </span>{' '}
          <span title="Namespace">{fleet?.namespace}</span>
        </p>
        {fleet?.name && (
          <p class="muted" title="Signed in as">
            {fleet.name} ({fleet.role})
          </p>
        )}
        {fleet?.data === false && <p class="muted">No access to tasks' data</p>}
        <ThemePicker />
        {access.get().token && <button onClick={() => setToken('')}>Sign out</button>}
      </footer>
    </aside>
  );
}
