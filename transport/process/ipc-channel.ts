// frame := u32 size of the head, u32 size of the body, the head in MessagePack, the body
// Numbers are little-endian. A frame that a death cuts short is never acted on.
import type { Duplex } from 'node:stream';
import { Packr } from 'msgpackr';

/** `call` numbers a call and its answer, and is 0 where no answer is wanted. */
type Head = [name: string, call: number, value: unknown];
type Handler = (value: never, body: Uint8Array) => unknown;

/** What may wait for a process that is not reading: two of the largest messages. */
export const maxUnsentBytes = 128 * 1024 * 1024;
const maxOpenCalls = 65_536;
const prefixBytes = 8;
const noBody = new Uint8Array(0);
const packr = new Packr({ useRecords: false, variableMapSize: true });

const busy = (): Error => new Error('Another process of this host is not keeping up. Try again.');
const gone = (): Error => new Error('Another process of this host has ended.');

/** Messages and calls over a pipe between two processes, in order. Those of one turn share a write. */
export class IpcChannel {
  readonly closed: Promise<void>;
  readonly #handlers = new Map<string, Handler>();
  readonly #calls = new Map<number, { resolve(value: unknown): void; reject(error: Error): void }>();
  #lastCall = 0;
  #unsent: Uint8Array[] = [];
  #unsentBytes = 0;
  #unread: Buffer[] = [];
  #unreadBytes = 0;
  #neededBytes = prefixBytes;

  /** `failed` is told of what a message's handler throws. */
  constructor(
    private readonly pipe: Duplex,
    private readonly failed: (cause: unknown) => void,
  ) {
    // A pipe's only errors are the ways in which the other process can end.
    pipe.on('data', (chunk: Buffer) => this.#read(chunk)).on('error', () => {});
    this.closed = new Promise((resolve) =>
      pipe.once('close', () => {
        for (const call of this.#calls.values()) call.reject(gone());
        this.#calls.clear();
        resolve();
      }),
    );
  }

  /** What the handler gives or throws is the answer to a call. */
  on<T>(name: string, handler: (value: T, body: Uint8Array) => unknown): void {
    this.#handlers.set(name, handler);
  }

  /** For small messages that must arrive. */
  tell(name: string, value?: unknown): void {
    this.#send([name, 0, value], noBody, Infinity);
  }

  /** Dropped if the other process is too far behind. */
  offer(name: string, value: unknown, body: Uint8Array): void {
    this.#send([name, 0, value], body, maxUnsentBytes);
  }

  /** Rejects with the name and message of what the handler threw. */
  call<T>(name: string, value?: unknown, body: Uint8Array = noBody): Promise<T> {
    return new Promise((resolve, reject) => {
      if (!this.pipe.writable) throw gone();
      const call = ++this.#lastCall;
      if (this.#calls.size >= maxOpenCalls || !this.#send([name, call, value], body, maxUnsentBytes)) throw busy();
      this.#calls.set(call, { resolve, reject });
    });
  }

  readonly flush = (): void => {
    if (this.#unsentBytes > 0 && this.pipe.writable) this.pipe.write(Buffer.concat(this.#unsent, this.#unsentBytes));
    this.#unsent = [];
    this.#unsentBytes = 0;
  };

  /** Resolves once the other end has read all that was sent. */
  end(): Promise<void> {
    this.flush();
    this.pipe.end();
    return this.closed;
  }

  #send(head: Head, body: Uint8Array, maxBytes: number): boolean {
    if (this.pipe.writableLength + this.#unsentBytes + body.length > maxBytes) return false;
    const packed = packr.pack(head);
    const prefix = Buffer.allocUnsafe(prefixBytes);
    prefix.writeUInt32LE(packed.length, 0);
    prefix.writeUInt32LE(body.length, 4);
    if (this.#unsentBytes === 0) process.nextTick(this.flush);
    this.#unsent.push(prefix, packed, body);
    this.#unsentBytes += prefixBytes + packed.length + body.length;
    return true;
  }

  #read(chunk: Buffer): void {
    this.#unread.push(chunk);
    this.#unreadBytes += chunk.length;
    if (this.#unreadBytes < this.#neededBytes) return;
    const bytes = this.#unread.length === 1 ? chunk : Buffer.concat(this.#unread);
    let at = 0;
    while (at + (this.#neededBytes = prefixBytes) <= bytes.length) {
      const bodyAt = at + prefixBytes + bytes.readUInt32LE(at);
      const end = bodyAt + bytes.readUInt32LE(at + 4);
      this.#neededBytes = end - at;
      if (end > bytes.length) break;
      try {
        this.#receive(packr.unpack(bytes.subarray(at + prefixBytes, bodyAt)) as Head, bytes.subarray(bodyAt, end));
      } catch (cause) {
        this.failed(cause);
      }
      at = end;
    }
    this.#unread = at < bytes.length ? [bytes.subarray(at)] : [];
    this.#unreadBytes = bytes.length - at;
  }

  #receive([name, call, value]: Head, body: Uint8Array): void {
    if (call === 0) return void this.#handlers.get(name)?.(value as never, body);
    if (name !== 'answer' && name !== 'error') return void this.#answer([name, call, value], body);
    const waiting = this.#calls.get(call)!;
    this.#calls.delete(call);
    if (name === 'answer') waiting.resolve(value);
    else waiting.reject(Object.assign(new Error(), value));
  }

  async #answer([name, call, value]: Head, body: Uint8Array): Promise<void> {
    try {
      const answer: unknown = await this.#handlers.get(name)!(value as never, body);
      if (!this.#send(['answer', call, answer], noBody, maxUnsentBytes)) throw busy();
    } catch (error) {
      const { name, message } = error as Error;
      this.#send(['error', call, { name, message }], noBody, Infinity);
    }
  }
}
