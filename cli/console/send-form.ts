import { nameOf, splitLink, typeOf } from './addresses.ts';
import { ask } from './admin.ts';
import { byId, element, submitter } from './dom.ts';
import type { Model } from './model.ts';

const maxAnswerLength = 100_000;

/** Only suggestions: any name can be sent, and a wrong one is answered with the choices. */
const builtIn: Readonly<Record<string, readonly string[]>> = {
  mesh: ['move', 'release', 'find', 'problems', 'profile', 'createContainer', 'removeContainer'],
  host: ['drain'],
  container: ['entities', 'spawn', 'deadLetters'],
  entity: ['teleport', 'despawn', 'kick'],
  portal: ['open', 'close', 'addMember', 'removeMember', 'addObserver', 'removeObserver', 'setFixedFarSide'],
  scope: ['activate', 'discard'],
  session: ['deadLetters', 'erase'],
};

const own = (lists: Readonly<Record<string, readonly string[]>>, key: string): readonly string[] =>
  Object.hasOwn(lists, key) ? lists[key] : [];

function parsePayload(text: string): unknown {
  try {
    return text.trim() === '' ? undefined : JSON.parse(text);
  } catch (error) {
    throw new Error(`The payload is not JSON: ${(error as Error).message}`);
  }
}

/** Sends any message to any address, and shows the answer. */
export class SendForm {
  readonly #form = byId<HTMLFormElement>('send');
  readonly #fields = this.#form.elements as unknown as Record<'to' | 'message' | 'payload', HTMLInputElement>;
  #sent = 0;

  constructor(private readonly model: Model) {
    this.#fields.message.onfocus = () => this.#suggest();
    this.#form.onsubmit = submitter(() => this.#submit());
  }

  aimAt(address: string): void {
    const { to } = this.#fields;
    const { target } = splitLink(address);
    // What was typed for one sort of actor means nothing to another.
    if (typeOf(target) !== typeOf(to.value)) this.#form.reset();
    if (target !== to.value) byId('answer').textContent = '';
    to.value = target;
  }

  send(to: string, name: string): void {
    this.aimAt(to);
    this.#fields.message.value = name;
    this.#fields.payload.value = '';
    void this.#submit();
  }

  #suggest(): void {
    const to = this.#fields.to.value;
    const kind = typeOf(to) === 'entity' ? nameOf(to).split(':')[0] : '';
    const names = [
      ...own(this.model.about?.kinds ?? {}, kind),
      ...['describe', ...own(builtIn, typeOf(to))].map((name) => `sys.${name}`),
    ];
    byId('messages').replaceChildren(...names.map((value) => element('option', { value })));
  }

  async #submit(): Promise<void> {
    const { to, message, payload } = this.#fields;
    const number = ++this.#sent;
    const answer = (text: string, isBad = false): void => {
      if (number !== this.#sent) return;
      byId('answer').textContent = text.length > maxAnswerLength ? `${text.slice(0, maxAnswerLength)}…` : text;
      byId('answer').classList.toggle('bad', isBad);
    };
    try {
      answer('Waiting…');
      const value = await ask(to.value.trim(), message.value.trim(), parsePayload(payload.value));
      answer(JSON.stringify(value, null, 1) ?? 'Done.');
    } catch (error) {
      answer((error as Error).message, true);
    }
  }
}
