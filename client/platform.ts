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
  /** Where a guest's token is kept between page loads. */
  readonly storage?: Pick<Storage, 'getItem' | 'setItem' | 'removeItem'>;
}

type WebSocketClass = new (url: string) => Pick<WebSocket, 'binaryType' | 'addEventListener' | 'send' | 'close'>;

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
    storage,
  };
}
