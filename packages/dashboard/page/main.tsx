import { render } from 'preact';
import { App } from './app.js';
import { ignoreRepeatedPresses } from './parts/one-press.js';
import { applySavedTheme } from './theme.js';

applySavedTheme();
ignoreRepeatedPresses();
render(<App />, document.body);
