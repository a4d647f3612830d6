import type { Hello } from '../transport/wire/play-protocol.ts';

export interface Line {
  send(text: string): void;
  close(): void;
}

export interface LineListener {
  opened(): void;
  message(bytes: Uint8Array): void;
  closed(): void;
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
  /** Where a guest's token is kept between page loads. */
  readonly storage?: Pick<Storage, 'getItem' | 'setItem' | 'removeItem'>;
}

type WebSocketClass = new (url: string) => Pick<WebSocket, 'binaryType' | 'addEventListener' | 'send' | 'close'>;

export const randomName = (random: () => number): string =>
  Array.from({ length: 4 }, () => Math.floor(random() * 2 ** 32).toString(36)).join('');

const page = randomName(Math.random);
let turns = 0;

/** Make one for each `connect`. */
export function platformWith(Socket: WebSocketClass, base?: string, storage?: Platform['storage']): Platform {
  return {
    dial(url, listener) {
      const socket = new Socket(new URL(url, base).href.replace(/^http/, 'ws'));
      socket.binaryType = 'arraybuffer';
      socket.addEventListener('open', () => listener.opened());
      socket.addEventListener('message', ({ data }) => listener.message(new Uint8Array(data as ArrayBuffer)));
      socket.addEventListener('close', () => listener.closed());
      // A close always follows an error, and says as much.
      socket.addEventListener('error', () => {});
      return socket;
    },
    now: () => performance.now(),
    setTimeout: (run, delayMs) => setTimeout(run, delayMs),
    clearTimeout: (timer) => clearTimeout(timer as number),
    random: Math.random,
    turn: [page, ++turns],
    storage,
  };
}
