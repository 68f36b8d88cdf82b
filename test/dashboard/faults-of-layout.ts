import type { Page } from 'playwright-core';

export const LAPTOP = { viewport: { width: 1280, height: 800 } };

/** It runs in the page. What is off the screen, has to be scrolled to sideways, or is a control that something hides. */
const FIND_FAULTS = `(() => {
  const describe = (element, fault) => element.localName + ' "' + element.textContent.slice(0, 40) + '" ' + fault;
  const all = (selector) => [...document.querySelectorAll(selector)].filter((element) => element.checkVisibility());
  const spills = (element) => element.scrollWidth > element.clientWidth + 1;
  const overlap = (a, b) => a.left < b.right && b.left < a.right && a.top < b.bottom && b.top < a.bottom;
  const toasts = all('[role=log] > *').map((toast) => toast.getBoundingClientRect());
  const isCovered = (control) => toasts.some((toast) => overlap(toast, control.getBoundingClientRect()));
  const boxes = 'html, aside, main, dialog, .card, .notice, .scrolls, th, td';
  return [
    ...all(boxes).filter(spills).map((box) => describe(box, 'is wider than its room')),
    ...all('tr').filter((row) => row.offsetHeight > innerHeight / 4).map((row) => describe(row, 'is too tall')),
    ...all('main :is(a, button, input, select)').filter(isCovered).map((control) => describe(control, 'is covered')),
  ];
})()`;

export const faultsOfLayout = (page: Page) => page.evaluate<string[]>(FIND_FAULTS);
