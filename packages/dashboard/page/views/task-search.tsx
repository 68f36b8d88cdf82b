import { isGroupByCode, STATES, unquote } from '@drover/admin/api';
import { useLayoutEffect, useRef } from 'preact/hooks';
import type { Filter } from '../data/api.js';
import { useFleet } from '../data/fleet.js';
import { refresh } from '../data/use-load.js';
import { answersOf, Field, type Answers } from '../parts/dialog.js';
import { go, link, taskLink } from '../route.js';

/** What the server does not know, it refuses: a link with a misspelt filter must not match more than was meant. */
export function toFilter(search: Answers): Filter {
  const { input, meta, needsAttention, version, ...texts } = Object.fromEntries(
    Object.entries(search).filter(([, value]) => value),
  );
  if (needsAttention && !['true', 'false'].includes(needsAttention)) {
    throw new Error('needsAttention is true or false.');
  }
  if (version && !/^\d+$/.test(version)) throw new Error('The version is a whole number.');
  return {
    ...texts,
    ...(version && { version: Number(version) }),
    ...(needsAttention && { needsAttention: needsAttention === 'true' }),
    ...(input && { input: toField(input, 'input') }),
    ...(meta && { meta: toField(meta, 'meta') }),
  };
}

function toField(typed: string, name: string): Record<string, string> {
  const [, path, value] = /^([^=]+)=(.*)$/s.exec(typed) ?? [];
  if (path === undefined || value === undefined) throw new Error(`Give the ${name} as field=value, such as user.id=7.`);
  return { [unquote(path.trim())]: unquote(value.trim()) };
}

export function testsData({ input, meta, error, pastError, key, failure }: Answers): boolean {
  return Boolean(input || meta || error || pastError || key || (failure && !isGroupByCode(failure)));
}

interface SearchProps {
  search: Answers;
  /** Told whether the form says something other than `search`. */
  onEdited: (isEdited: boolean) => void;
}

export function TaskSearch({ search, onEdited }: SearchProps) {
  const { queues, data = true } = useFleet();
  const element = useRef<HTMLFormElement>(null);
  const searched = useRef('');
  const typed = () => (element.current ? link('tasks', answersOf(element.current)) : '');

  useLayoutEffect(() => {
    searched.current = typed();
    onEdited(false);
  }, []);

  function submit(form: HTMLFormElement): void {
    const answers = answersOf(form);
    if (answers.id) return go(taskLink(answers.id));
    // The form has local times and the link has UTC, so that it means the same to a colleague elsewhere.
    const [since, until] = [answers.since, answers.until].map((local) => local && new Date(local).toISOString());
    const href = link('tasks', { ...answers, since, until });
    if (href === location.hash) refresh();
    else go(href);
  }

  // The link leads nowhere if nothing has been searched for yet.
  function clear(): void {
    element.current?.reset();
    onEdited(false);
  }

  return (
    <form
      ref={element}
      class="card search"
      role="search"
      aria-label="Tasks"
      onInput={() => onEdited(typed() !== searched.current)}
      onSubmit={(event) => {
        event.preventDefault();
        submit(event.currentTarget);
      }}
    >
      <Field label="Id" name="id" placeholder="short or whole" />
      <Choice label="Queue" name="queue" value={search.queue} options={queues.map(({ name }) => name)} />
      <Choice label="State" name="state" value={search.state} options={STATES} />
      <Field label="Task name" name="task" value={search.task} />
      <Field label="Workflow version" name="version" value={search.version} min={0} />
      {data && <Field label="Input" name="input" value={search.input} placeholder="user.id=7" />}
      {data && <Field label="Meta" name="meta" value={search.meta} placeholder="tenant=acme" />}
      {data && <Field label="Error contains" name="error" value={search.error} />}
      {data && <Field label="Any attempt's error" name="pastError" value={search.pastError} />}
      <Field label="Schedule" name="schedule" value={search.schedule} placeholder="id or name" />
      <Field label="Parent" name="parent" value={search.parent} />
      <Field label="Node" name="node" value={search.node} />
      {data && <Field label="Key" name="key" value={search.key} />}
      <label class="choice">
        <input type="checkbox" name="needsAttention" value="true" defaultChecked={search.needsAttention === 'true'} />{' '}
        Needs attention
      </label>
      <div class="period">
        <MomentField label="Since" name="since" value={search.since} />
        <MomentField label="Until" name="until" value={search.until} />
      </div>
      <div class="actions">
        {search.failure && (
          <label class="choice">
            <input type="checkbox" name="failure" value={search.failure} defaultChecked /> One failure group
          </label>
        )}
        <a href={link('tasks')} onClick={clear}>
          Clear
        </a>
        <button class="primary">Search</button>
      </div>
    </form>
  );
}

interface FilterProps {
  label: string;
  name: string;
  value: string | undefined;
}

export function Choice({ label, name, value = '', options }: FilterProps & { options: string[] }) {
  // `defaultSelected`, since a `value` would undo the operator's choice at the next refresh.
  const preselect = (option: HTMLOptionElement | null) => {
    if (option && !option.defaultSelected) option.defaultSelected = true;
  };
  return (
    <label>
      {label}
      <select name={name} aria-label={label}>
        {[...new Set(['', ...options, value])].map((option) => (
          <option key={option} value={option} ref={option === value ? preselect : undefined}>
            {option || 'any'}
          </option>
        ))}
      </select>
    </label>
  );
}

function MomentField({ label, name, value = '' }: FilterProps) {
  const moment = new Date(value);
  const local = new Date(moment.getTime() - moment.getTimezoneOffset() * 60_000).toJSON()?.slice(0, 19);
  return (
    <label>
      {label}
      <input type="datetime-local" step={1} name={name} defaultValue={local ?? ''} />
    </label>
  );
}
