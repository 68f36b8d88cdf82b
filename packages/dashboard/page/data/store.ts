import { useEffect, useState } from 'preact/hooks';

export function createStore<Value>(value: Value) {
  const listeners = new Set<() => void>();
  return {
    get: () => value,
    set(next: Value) {
      value = next;
      listeners.forEach((listener) => listener());
    },
    /** The value, for a component that renders again when it changes. */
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
