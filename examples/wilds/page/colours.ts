import { Color } from 'three';

const hostColours = ['#ff8a3d', '#3d9bff', '#e85fd0', '#ffd43b', '#2fd6c3', '#9a7bff', '#ff5d6c', '#a5e548'];

/** `seamline dev` numbers its hosts. Land that waits for one is grey. */
export const colourOfHost = (name: string | null): string =>
  name === null ? '#565b66' : hostColours[(Number(/\d+$/.exec(name)) - 1) % hostColours.length];

/** From 0 to 1, and always the same for one text. */
export function scatter(text: string): number {
  let hash = 0;
  for (let index = 0; index < text.length; index++) hash = Math.imul(hash ^ text.charCodeAt(index), 0x9e3779b1) >>> 1;
  return (hash % 9973) / 9973;
}

/** Of a player's coat, banner, claim and stall. It is never the green of the grass. */
export const colourOfPlayer = (id: string): Color => new Color().setHSL(0.48 + 0.66 * scatter(id), 0.75, 0.52, 'srgb');
