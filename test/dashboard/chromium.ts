import { chromium } from 'playwright-core';
import { findProgram } from '../repository/programs.js';

export const CHROMIUM = process.env.CHROMIUM || findProgram('chromium', 'chromium-browser', 'google-chrome');

const OFFLINE = ['--disable-quic', '--disable-background-networking', '--disable-component-update', '--disable-sync'];

export const launchChromium = () =>
  chromium.launch({ executablePath: CHROMIUM, args: ['--disable-gpu', '--no-first-run', ...OFFLINE] });
