import { quote, SeamlineError } from '../runtime/base/error.ts';
import type { Hello } from '../transport/wire/play-protocol.ts';

export interface Line {
  send(bytes: Uint8Array): void;
  close(): void;
}

export interface LineListener {
  opened(): void;
  message(bytes: Uint8Array): void;
  closed(): void;
}

/** Keeps one client's guest between page loads. */
export interface GuestStore {
  /** The token of a guest that no other tab is playing as, if there is one. */
  take(): Promise<string | undefined>;
  keep(token: string): void;
  /** For a token that the world has refused. */
  forget(token: string): void;
  release(): void;
}

/** What the client needs of its surroundings: a browser, Node, or a test mesh. */
export interface Platform {
  dial(url: string, listener: LineListener): Line;
  /** Milliseconds, never going backwards. */
  now(): number;
  setTimeout(run: () => void, delayMs: number): unknown;
  clearTimeout(timer: unknown): void;
  random(): number;
  /** For a `connect` that begins now: its place among those of this page. */
  readonly turn?: Hello['turn'];
  guests?(url: string): GuestStore;
  /** Whether a first connection is tried for ever by default. A script should fail, but a player would only have to reload. */
  readonly isPatient?: boolean;
  /** Only in a browser. `forget` is called once the page plays. */
  readonly reloads?: { reload(): void; forget(): void };
}

type WebSocketClass = new (url: string) => Pick<WebSocket, 'binaryType' | 'addEventListener' | 'send' | 'close'>;

export const randomName = (random: () => number): string =>
  Array.from({ length: 4 }, () => Math.floor(random() * 2 ** 32).toString(36)).join('');

/** Tells this load of the page from all others. */
export const page = randomName(Math.random);
let turns = 0;

/** Only a relative URL needs `location`, which Node and some frames lack. */
export function addressOf(url: string): string {
  try {
    return new URL(url, /^\w+:/.test(url) ? undefined : location.href).href.replace(/^http/, 'ws');
  } catch (cause) {
    const message = `url must be absolute here, such as "ws://localhost:3000/play", but it is ${quote(url)}.`;
    throw new SeamlineError('BadOption', message, { cause });
  }
}

/** Make one for each `connect`. */
export function platformWith(Socket: WebSocketClass, guests?: Platform['guests']): Platform {
  return {
    dial(url, listener) {
      const socket = new Socket(addressOf(url));
      socket.binaryType = 'arraybuffer';
      socket.addEventListener('open', () => listener.opened());
      socket.addEventListener('message', ({ data }) => listener.message(new Uint8Array(data as ArrayBuffer)));
      socket.addEventListener('close', () => listener.closed());
      // A close always follows an error, and says as much.
      socket.addEventListener('error', () => {});
      return socket as Line;
    },
    now: () => performance.now(),
    setTimeout: (run, delayMs) => setTimeout(run, delayMs),
    clearTimeout: (timer) => clearTimeout(timer as number),
    random: Math.random,
    turn: [page, ++turns],
    guests,
  };
}
