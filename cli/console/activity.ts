import type { MeshEvent } from '../../api/index.ts';
import { nameOf, shortId } from './addresses.ts';
import { byId, logLine, show } from './dom.ts';

const maxLines = 100;

function textOf(event: MeshEvent): string {
  if (event.type === 'link') return `${nameOf(event.portal)} · ${event.link.party}: ${event.link.state}`;
  const who = shortId(event.id);
  if (event.type === 'refused') return `${who} refused at ${nameOf(event.portal)}: ${event.reason}`;
  if (event.type === 'crossed') return `${who} crossed ${nameOf(event.portal)}`;
  return event.from === null ? `${who} logged in at ${event.to}` : `${who} → ${event.to}`;
}

/** The latest handovers, crossings, refusals and changes of links. */
export class Activity {
  readonly #lines: { readonly time: number; readonly text: string }[] = [];

  hear(event: MeshEvent): void {
    const text = textOf(event);
    if (text !== this.#lines[0]?.text && this.#lines.unshift({ time: Date.now(), text }) > maxLines) this.#lines.pop();
  }

  render(): void {
    show(byId('activity'), this.#lines, () => this.#lines.map(({ time, text }) => logLine(time, text)));
  }
}
