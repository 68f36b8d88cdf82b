import { useLayoutEffect, useState } from 'preact/hooks';

const KEY = 'drover.theme';
const THEMES = ['system', 'light', 'dark'];

export function applySavedTheme(): void {
  document.documentElement.dataset.theme = localStorage.getItem(KEY) ?? 'system';
}

export function ThemePicker() {
  const [theme, setTheme] = useState(localStorage.getItem(KEY) ?? 'system');
  useLayoutEffect(() => {
    localStorage.setItem(KEY, theme);
    applySavedTheme();
  }, [theme]);
  return (
    <select aria-label="Theme" value={theme} onChange={(event) => setTheme(event.currentTarget.value)}>
      {THEMES.map((name) => (
        <option value={name}>{name} theme</option>
      ))}
    </select>
  );
}
