import { useEffect, useState } from 'preact/hooks';

/** All that a view shows is in the address, after the `#`, so that a link can be shared and the page mounted anywhere. */
export interface Route {
  section: string;
  /** The queue, task or node, on its own page. */
  name: string | undefined;
  query: Record<string, string>;
}

export type Query = Record<string, string | number | boolean | undefined>;

export function toSearch(query: Query = {}): string {
  const given = Object.entries(query).filter(([, value]) => value !== undefined && value !== '');
  const search = new URLSearchParams(given.map(([name, value]) => [name, String(value)])).toString();
  return search && `?${search}`;
}

export const link = (section: string, query?: Query) => `#/${section}${toSearch(query)}`;
export const queueLink = (name: string) => `#/queues/${encodeURIComponent(name)}`;
export const nodeLink = (id: string) => `#/nodes/${encodeURIComponent(id)}`;
export const scheduleLink = (id: string) => `#/schedules/${encodeURIComponent(id)}`;
export const taskLink = (id: string) => `#/tasks/${encodeURIComponent(id)}`;

export function go(href: string): void {
  location.hash = href;
}

export function useRoute(): Route {
  const [hash, setHash] = useState(location.hash);
  useEffect(() => {
    const follow = () => setHash(location.hash);
    follow();
    addEventListener('hashchange', follow);
    return () => removeEventListener('hashchange', follow);
  }, []);
  const [, section = '', name, search] = /^#\/([^/?]*)(?:\/([^?]+))?\/?(?:\?(.*))?$/.exec(hash) ?? [];
  return { section, name: name && unescapeName(name), query: Object.fromEntries(new URLSearchParams(search)) };
}

function unescapeName(name: string): string {
  try {
    return decodeURIComponent(name);
  } catch {
    // A link that was cut short leads to "not found" rather than to a blank page.
    return name;
  }
}
