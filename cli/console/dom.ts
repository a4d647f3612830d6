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

const present = (children: Child[]): (Node | string)[] => children.filter((child): child is Node | string => !!child);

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

export const logLine = (time: number, text: string): HTMLElement =>
  element('li', { title: text }, dim(new Date(time).toLocaleTimeString('en-GB')), text);

export const count = (number: number, one: string, many = `${one}s`): string =>
  `${number} ${number === 1 ? one : many}`;

const shown = new WeakMap<Element, string>();
let isPressed = false;
addEventListener('pointerdown', () => (isPressed = true));
for (const type of ['pointerup', 'pointercancel', 'pointermove'] as const)
  addEventListener(type, (event) => (isPressed &&= event.buttons !== 0));

/** Builds `parent` anew if `facts` have changed, but never under a click, which would then be lost. */
export function show(parent: Element, facts: unknown, build: () => Child[]): void {
  const key = JSON.stringify(facts);
  if (shown.get(parent) === key || isPressed) return;
  shown.set(parent, key);
  const focused = parent.contains(document.activeElement) ? document.activeElement?.textContent : undefined;
  parent.replaceChildren(...present(build()));
  if (focused) [...parent.querySelectorAll('button')].find((next) => next.textContent === focused)?.focus();
}
