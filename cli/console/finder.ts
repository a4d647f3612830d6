import type { Found, Match } from '../../api/host.ts';
import { address } from '../../api/index.ts';
import { addressTypes, shortId, typeOf } from './addresses.ts';
import { ask } from './admin.ts';
import { byId, type Child, dim, element, present, submitter } from './dom.ts';
import type { Model } from './model.ts';

/** An id as the page shortens it is found by its five letters. */
export const find = (text: string): Promise<Found> =>
  ask<Found>('mesh', 'sys.find', { text: /^\w+ ([0-9A-Z]{5})$/.exec(text)?.[1] ?? text });

export const isAddress = (text: string): boolean =>
  text === 'mesh' || (text.includes('/') && addressTypes.includes(typeOf(text)));

/** The box above the tree. Enter selects an address, and looks for anything else. */
export class Finder {
  readonly #results = byId('found');
  #number = 0;

  constructor(
    private readonly model: Model,
    private readonly input: HTMLInputElement,
  ) {}

  listen(): void {
    const { input } = this;
    input.addEventListener('input', () => this.#clear());
    byId('find').onsubmit = submitter(() => this.#find(input.value.trim() || 'mesh'));
  }

  async #find(text: string): Promise<void> {
    const { model } = this;
    const { hosts } = model.status;
    if (isAddress(text)) return model.select(text);
    if (model.workloads.some(({ id }) => id === text)) return model.select(address('container', text));
    if (hosts.some(({ name }) => name === text)) return model.select(address('host', text));
    const number = ++this.#number;
    this.#show(dim('Looking…'));
    const { matches, searched, error } = await find(text).catch(
      ({ message }: Error): Found => ({ matches: [], searched: [], error: message }),
    );
    if (number !== this.#number) return;
    const exact = matches.filter(({ value }) => value.toLowerCase() === text.toLowerCase());
    const [first, ...others] = exact.length > 0 ? exact : matches;
    const owner = exact.find(({ field }) => field === 'identity') ?? (others.length === 0 ? first : undefined);
    if (owner) model.select(address('entity', owner.id));
    const pawn = model.about?.pawn;
    const hint = pawn && !searched.includes(pawn) ? ' An offline player is found only by their whole identity.' : '';
    this.#show(
      ...matches.map((match) => this.#rowOf(match)),
      error === null && matches.length === 0 && dim(`No player, entity, container or host is called that.${hint}`),
      error !== null && element('p', { className: 'bad' }, `The search is not complete. ${error}`),
    );
  }

  #rowOf({ id, identity, field, value, loaded }: Match): HTMLElement {
    const state = identity === null ? (loaded ? '' : 'Stored') : loaded ? 'Online' : 'Offline';
    return element(
      'button',
      { type: 'button', title: id, onclick: () => this.model.select(address('entity', id)) },
      element('span', { className: 'address' }, identity ?? shortId(id)),
      element('span', { className: `state ${state}` }, state),
      field !== 'identity' && dim(`${field}: ${value}`),
    );
  }

  #clear(): void {
    this.#number++;
    this.#show();
  }

  #show(...children: Child[]): void {
    this.#results.replaceChildren(...present(children));
  }
}
