import { morph } from './morph.ts';

export type Child = Node | string | false | null | undefined;

export const byId = <E extends HTMLElement = HTMLElement>(id: string): E => document.getElementById(id) as E;

/** Text only ever becomes a text node, so nothing that a player has named can be markup. */
export function element<T extends keyof HTMLElementTagNameMap>(
  tag: T,
  properties: Partial<HTMLElementTagNameMap[T]> = {},
  ...children: Child[]
): HTMLElementTagNameMap[T] {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...present(children));
  return made;
}

export const present = (children: Child[]): (Node | string)[] =>
  children.filter((child): child is Node | string => !!child);

export const button = (label: string, onclick: () => void, className = ''): HTMLButtonElement =>
  element('button', { type: 'button', onclick, className }, label);

export const buttonRow = (...buttons: Child[]): HTMLElement => element('p', { className: 'buttons' }, ...buttons);

/** A form's `onsubmit`, which keeps the page from being left. */
export const submitter = (run: () => unknown) => (event: Event) => {
  event.preventDefault();
  run();
};

export const dim = (text: string): HTMLElement => element('span', { className: 'dim' }, text);

export const stateLabel = (state: string): HTMLElement => element('span', { className: `state ${state}` }, state);

/** Lets `show` follow an item as its list changes. */
export function keyed<E extends HTMLElement>(key: string, item: E): E {
  item.dataset.key = key;
  return item;
}

/** Writing the same text again would drop a selection of it. */
export function setText(target: Element, text: string): void {
  if (target.textContent !== text) target.textContent = text;
}

export const clockTime = (time: number): string => new Date(time).toLocaleTimeString('en-GB');

export function ago(time: number): string {
  const seconds = Math.max(0, Math.floor((Date.now() - time) / 1000));
  if (seconds < 120) return `${seconds} s ago`;
  return seconds < 7200 ? `${Math.floor(seconds / 60)} min ago` : `${Math.floor(seconds / 3600)} h ago`;
}

export const logLine = (time: number, text: string): HTMLElement =>
  element('li', { title: text }, dim(clockTime(time)), text);

export const count = (number: number, one: string, many = `${one}s`): string =>
  `${number} ${number === 1 ? one : many}`;

const shown = new WeakMap<Element, string>();
let isPressed = false;
addEventListener('pointerdown', () => (isPressed = true));
for (const type of ['pointerup', 'pointercancel', 'pointermove'] as const)
  addEventListener(type, (event) => (isPressed &&= event.buttons !== 0));

/** Never under a click, which would then be lost or land on something else. */
function isDue(parent: Element, facts: unknown): boolean {
  const key = JSON.stringify(facts);
  if (shown.get(parent) === key || isPressed) return false;
  shown.set(parent, key);
  return true;
}

/** Brings `parent` up to date in place, if `facts` have changed. */
export function show(parent: Element, facts: unknown, build: () => Child[]): void {
  if (isDue(parent, facts)) morph(parent, [...element('div', {}, ...build()).childNodes]);
}

/** For forms and drawings, whose listeners hold on to the nodes that they were built with. */
export function rebuild(parent: Element, facts: unknown, build: () => Child[]): void {
  if (isDue(parent, facts)) parent.replaceChildren(...present(build()));
}
