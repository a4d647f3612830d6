// part := 8 bytes naming the sender, u32 message number, u32 size of the whole, u32 offset of this part, then its bytes
// Numbers are little-endian.
import { randomBytes } from 'node:crypto';
import { maxMessageBytes } from './subject.ts';

const headerBytes = 20;

/** Cuts up messages that are too large for a broker. */
export class Fragmenter {
  readonly #sender = randomBytes(8);
  #messageNumber = 0;

  *split(bytes: Uint8Array, maxPartBytes: number): Generator<Uint8Array> {
    this.#messageNumber = (this.#messageNumber + 1) >>> 0;
    const header = Buffer.alloc(headerBytes);
    header.set(this.#sender);
    header.writeUInt32LE(this.#messageNumber, 8);
    header.writeUInt32LE(bytes.length, 12);
    const step = maxPartBytes - headerBytes;
    for (let offset = 0; offset < bytes.length; offset += step) {
      header.writeUInt32LE(offset, 16);
      yield Buffer.concat([header, bytes.subarray(offset, offset + step)]);
    }
  }
}

interface Unfinished {
  readonly messageNumber: number;
  readonly size: number;
  /** Only what has arrived takes memory, whatever size a part claims. */
  readonly bodies: Uint8Array[];
  filled: number;
}

/** Room for unfinished messages. The oldest go first, so a sender that died midway holds nothing for good. */
const maxUnfinishedBytes = 4 * maxMessageBytes;
/** So that there is a limit to their number too. */
const roomFor = (size: number): number => Math.max(size, 64 * 1024);

/** Puts messages back together. A sender's parts arrive in order, so one that is missing drops its message. */
export class Reassembler {
  readonly #unfinished = new Map<string, Unfinished>();
  #unfinishedBytes = 0;

  /** Gives the whole message with its last part. `channel` keeps apart two subscriptions that hear the same parts. */
  add(channel: number, part: Uint8Array): Uint8Array | undefined {
    if (part.length < headerBytes) return undefined;
    const view = new DataView(part.buffer, part.byteOffset, headerBytes);
    const key = `${channel} ${view.getBigUint64(0)}`;
    const messageNumber = view.getUint32(8, true);
    const size = view.getUint32(12, true);
    const offset = view.getUint32(16, true);
    const body = part.subarray(headerBytes);

    if (offset === 0 && size <= maxMessageBytes) this.#begin(key, messageNumber, size);
    const message = this.#unfinished.get(key);
    if (message?.messageNumber !== messageNumber || message.filled !== offset) return this.#forget(key);
    if (offset + body.length > message.size || body.length === 0) return this.#forget(key);
    message.bodies.push(body);
    message.filled += body.length;
    if (message.filled < message.size) return undefined;
    this.#forget(key);
    return Buffer.concat(message.bodies);
  }

  #begin(key: string, messageNumber: number, size: number): void {
    this.#forget(key);
    for (const oldest of this.#unfinished.keys()) {
      if (this.#unfinishedBytes + roomFor(size) <= maxUnfinishedBytes) break;
      this.#forget(oldest);
    }
    this.#unfinished.set(key, { messageNumber, size, bodies: [], filled: 0 });
    this.#unfinishedBytes += roomFor(size);
  }

  #forget(key: string): undefined {
    const message = this.#unfinished.get(key);
    if (message) this.#unfinishedBytes -= roomFor(message.size);
    this.#unfinished.delete(key);
  }
}
