import { attempt } from '../runtime/base/error.ts';
import { type GuestStore, page } from './platform.ts';

/** A tab that does not say in this time that it is playing has crashed, or is frozen. */
const answerMs = 3000;

interface Guest {
  readonly token: string;
  /** The page that is playing as this guest, or was when it crashed. */
  readonly page?: string;
}

/** With no flag it is a question. */
type Call = readonly [name: string, isPlaying?: boolean];

/** Each login renews a token, and this part stays. */
const nameOf = (token: string | undefined): string | undefined => token?.split('.')[0];

/** Of this page, in the order that they began. */
const openStores: BrowserGuests[] = [];

/**
 * The guests of one world in this browser, oldest first, in localStorage. sessionStorage has this tab's. Where storage
 * is blocked, reading it throws, and each page is a new guest.
 *
 * Tabs ask each other who is playing. Web Locks would tell, but a page on plain HTTP has none.
 */
export class BrowserGuests implements GuestStore {
  readonly #tabKey: string;
  readonly #listKey: string;
  readonly #passedOver = new Set<string | undefined>();
  #token: string | undefined;
  #channel: BroadcastChannel | undefined;
  #answered: ((call: Call) => void) | undefined;

  /** `address` is `url` made absolute. */
  constructor(url: string, address: string) {
    this.#tabKey = `seamline guest ${url}`;
    this.#listKey = `seamline guests ${address}`;
    openStores.push(this);
  }

  async take(): Promise<string | undefined> {
    const absent = new Set([undefined, page]);
    while (openStores.includes(this)) {
      const guests = this.#read();
      const token = attempt(() => sessionStorage.getItem(this.#tabKey)).value as string | undefined;
      const own = token ? [guests.find((guest) => nameOf(guest.token) === nameOf(token)) ?? { token }] : [];
      const next = [...own, ...guests].find((guest) => !this.#passedOver.has(nameOf(guest.token)));
      if (!next) break;
      if (absent.has(next.page)) {
        this.keep(next.token);
        return next.token;
      }
      if (await this.#isPlaying(nameOf(next.token)!)) this.#passedOver.add(nameOf(next.token));
      else absent.add(next.page);
    }
    return undefined;
  }

  keep(token: string): void {
    // A page that connects twice, as React's strict mode does, goes on as the second.
    if (openStores.findLast((store) => store.#listKey === this.#listKey) !== this) return;
    this.#token = token;
    attempt(() => sessionStorage.setItem(this.#tabKey, token));
    attempt(() => {
      this.#write(token, { token, page });
      this.#listen();
      addEventListener('pagehide', this.#letGo);
    });
  }

  forget(token: string): void {
    this.#token = undefined;
    this.#passedOver.add(nameOf(token));
    attempt(() => sessionStorage.removeItem(this.#tabKey));
    attempt(() => this.#write(token, undefined));
  }

  release(): void {
    openStores.splice(openStores.indexOf(this), 1);
    if (!this.#channel) return;
    if (!openStores.some((store) => nameOf(store.#token) === nameOf(this.#token))) this.#letGo();
    removeEventListener('pagehide', this.#letGo);
    this.#channel.close();
  }

  readonly #letGo = (): void => {
    const name = nameOf(this.#token);
    const guest = this.#read().find(({ token }) => nameOf(token) === name);
    if (guest?.page !== page) return;
    attempt(() => this.#write(guest.token, { token: guest.token }));
    this.#call([name!, false]);
  };

  #isPlaying(name: string): Promise<boolean | undefined> {
    return new Promise((resolve) => {
      this.#answered = ([about, isPlaying]) => about === name && resolve(isPlaying);
      this.#call([name]);
      setTimeout(resolve, answerMs);
    });
  }

  #call(call: Call): void {
    // oxlint-disable-next-line unicorn/require-post-message-target-origin -- a channel has one origin
    this.#listen().postMessage(call);
  }

  #listen(): BroadcastChannel {
    if (this.#channel) return this.#channel;
    this.#channel = new BroadcastChannel(this.#listKey);
    this.#channel.addEventListener('message', ({ data }: MessageEvent<Call>) => {
      if (data.length > 1) this.#answered?.(data);
      else if (data[0] === nameOf(this.#token)) this.#call([data[0], true]);
    });
    return this.#channel;
  }

  #read(): Guest[] {
    const { value } = attempt(() => JSON.parse(localStorage.getItem(this.#listKey)!));
    return Array.isArray(value) ? value.filter((guest) => typeof guest?.token === 'string') : [];
  }

  /** Replaces, adds or removes the guest that `token` is for. */
  #write(token: string, guest: Guest | undefined): void {
    const guests = this.#read();
    const index = guests.findIndex((each) => nameOf(each.token) === nameOf(token));
    guests.splice(index < 0 ? guests.length : index, 1, ...(guest ? [guest] : []));
    localStorage.setItem(this.#listKey, JSON.stringify(guests));
  }
}
