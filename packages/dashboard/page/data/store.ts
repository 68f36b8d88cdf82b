import { useEffect, useState } from 'preact/hooks';

export interface Store<Value> {
  get(): Value;
  set(value: Value): void;
  /** The value, for a component that renders again when it changes. */
  use(): Value;
}

export function createStore<Value>(value: Value): Store<Value> {
  const listeners = new Set<() => void>();
  return {
    get: () => value,
    set(next) {
      value = next;
      listeners.forEach((listener) => listener());
    },
    use() {
      const [, show] = useState({ value });
      useEffect(() => {
        const listener = () => show((shown) => (shown.value === value ? shown : { value }));
        listener();
        listeners.add(listener);
        return () => void listeners.delete(listener);
      }, []);
      return value;
    },
  };
}
