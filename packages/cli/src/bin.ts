#!/usr/bin/env node
import { main } from './program.js';

// A handler that ignored its signal, or a module's own timer, must not keep a finished command alive.
process.exit(await main(process.argv.slice(2)));
