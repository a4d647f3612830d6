import type { MeshEvent } from '../../api/index.ts';
import { nameOf, shortId } from './addresses.ts';
import { byId, clockTime, count, dim, element, keyed, setText, show } from './dom.ts';
import { entityLink } from './links.ts';
import type { Model } from './model.ts';

/** More are kept than shown, so that a filter finds what has scrolled away. */
const maxKept = 5000;
const maxShown = 100;

interface Line {
  readonly number: number;
  readonly time: number;
  readonly type: MeshEvent['type'];
  /** The entity that it is about, which comes before the text. */
  readonly id: string | undefined;
  readonly text: string;
}

function textOf(event: MeshEvent): string {
  if (event.type === 'link') return `${nameOf(event.portal)} · ${event.link.party}: ${event.link.state}`;
  if (event.type === 'refused') return `refused at ${nameOf(event.portal)}: ${event.reason}`;
  if (event.type === 'loan') {
    const lenders = event.of.length > 3 ? `${event.of.length} entities` : event.of.map(shortId).join(', ');
    return `${event.isUndone ? 'was undone after it ' : ''}borrowed ${lenders}`;
  }
  if (event.type === 'crossed') return `crossed ${nameOf(event.portal)}`;
  return event.from === null ? `logged in at ${event.to}` : `${event.from} → ${event.to}`;
}

/** The latest handovers, crossings, refusals, loans and changes of links. */
export class Activity {
  readonly #filter = byId<HTMLInputElement>('activity-filter');
  readonly #pause = byId('activity-pause');
  /** The oldest first. */
  #lines: Line[] = [];
  #count = 0;
  /** While it is paused, events go on being kept. */
  #paused: { readonly lines: readonly Line[]; readonly count: number } | undefined;

  constructor(private readonly model: Model) {
    this.#pause.onclick = () =>
      (this.#paused = this.#paused ? undefined : { lines: [...this.#lines], count: this.#count });
  }

  note(event: MeshEvent): void {
    const [id, text] = [event.type === 'link' ? undefined : event.id, textOf(event)];
    const last = this.#lines.at(-1);
    if (text === last?.text && id === last.id) return;
    this.#lines.push({ number: ++this.#count, time: Date.now(), type: event.type, id, text });
    if (this.#lines.length > 1.2 * maxKept) this.#lines = this.#lines.slice(-maxKept);
  }

  render(): void {
    const { lines, count: shown } = this.#paused ?? { lines: this.#lines, count: this.#count };
    setText(this.#pause, this.#paused ? 'Resume' : 'Pause');
    setText(byId('activity-held'), this.#paused ? `Paused, with ${count(this.#count - shown, 'new event')}` : '');
    if (byId('activity-panel').hidden) return;
    const words = this.#filter.value.toLowerCase().split(' ').filter(Boolean);
    show(byId('activity'), [shown, words], () => {
      const matching = lines.filter(({ type, id, text }) =>
        words.every((word) => `${type} ${id ?? ''} ${text}`.toLowerCase().includes(word)),
      );
      if (matching.length === 0) return [dim(lines.length > 0 ? 'No event matches.' : 'Nothing has happened yet.')];
      return matching
        .slice(-maxShown)
        .reverse()
        .map((line) => this.#rowOf(line));
    });
  }

  #rowOf({ number, time, type, id, text }: Line): HTMLElement {
    const label = element('span', { className: 'dim type' }, type);
    const who = id === undefined ? [] : [entityLink(this.model, id), ' '];
    return keyed(String(number), element('li', { title: text }, dim(clockTime(time)), label, ...who, text));
  }
}
