// The part of MessagePack that holds what JSON can. A general decoder has extensions for a stranger to abuse, and a
// general encoder would be a tenth of a page's download.

import { SeamlineError } from '../../runtime/base/error.ts';
import { limits } from '../../runtime/base/limits.ts';

const encoder = new TextEncoder();
const decoder = new TextDecoder();

/** As in JSON, an object loses a field that is undefined, and a list has null there. */
export function packPlain(value: unknown): Uint8Array {
  const bytes: number[] = [];
  const integer = (code: number, number: number, size: number): void => {
    bytes.push(code);
    for (let shift = 8 * (size - 1); shift >= 0; shift -= 8) bytes.push((number >>> shift) & 255);
  };
  /** `wide` is the code for a length of two bytes, and the next is for four. */
  const length = (count: number, short: number, shortLimit: number, wide: number): void => {
    if (count < shortLimit) bytes.push(short + count);
    else if (count < 0x10000) integer(wide, count, 2);
    else integer(wide + 1, count, 4);
  };
  const write = (part: unknown): void => {
    if (typeof part === 'number') {
      const size = part >= -0x80 && part < 0x100 ? 1 : part >= -0x8000 && part < 0x10000 ? 2 : 4;
      if (part >>> 0 !== part && part >> 0 !== part)
        bytes.push(0xcb, ...new Uint8Array(Float64Array.of(part).buffer).reverse());
      else if (part >= -32 && part < 128) bytes.push(part & 255);
      else integer((part < 0 ? 0xd0 : 0xcc) + (size >> 1), part, size);
    } else if (typeof part === 'string') {
      const text = encoder.encode(part);
      if (text.length >= 32 && text.length < 256) integer(0xd9, text.length, 1);
      else length(text.length, 0xa0, 32, 0xda);
      for (const byte of text) bytes.push(byte);
    } else if (Array.isArray(part)) {
      length(part.length, 0x90, 16, 0xdc);
      for (const item of part) write(item);
    } else if (typeof part === 'object' && part !== null) {
      const fields = Object.entries(part).filter(([, field]) => field !== undefined);
      length(fields.length, 0x80, 16, 0xde);
      for (const item of fields.flat()) write(item);
    } else {
      bytes.push(part === true ? 0xc3 : part === false ? 0xc2 : 0xc0);
    }
  };
  write(value);
  return Uint8Array.from(bytes);
}

const refusal = (fault: string): SeamlineError => new SeamlineError('BadValue', `The message ${fault}.`);

class PlainReader {
  offset = 0;

  constructor(private readonly bytes: Uint8Array) {}

  value(depth: number): unknown {
    const code = this.#unsigned(1);
    if (code < 0x80) return code;
    if (code < 0x90) return this.#fields(code & 15, depth);
    if (code < 0xa0) return this.#list(code & 15, depth);
    if (code < 0xc0) return this.#text(code & 31);
    if (code >= 0xe0) return code - 256;
    if (code === 0xc0) return null;
    if (code === 0xc2 || code === 0xc3) return code === 0xc3;
    if (code === 0xca) return this.#view(4).getFloat32(0);
    if (code === 0xcb) return this.#view(8).getFloat64(0);
    if (code >= 0xcc && code <= 0xcf) return this.#unsigned(1 << (code - 0xcc));
    if (code >= 0xd0 && code <= 0xd3) return this.#signed(1 << (code - 0xd0));
    if (code >= 0xd9 && code <= 0xdb) return this.#text(this.#unsigned(1 << (code - 0xd9)));
    if (code === 0xdc || code === 0xdd) return this.#list(this.#unsigned(2 << (code - 0xdc)), depth);
    if (code === 0xde || code === 0xdf) return this.#fields(this.#unsigned(2 << (code - 0xde)), depth);
    throw refusal(`has the MessagePack type 0x${code.toString(16)}, and may hold only what JSON can`);
  }

  #list(count: number, depth: number): unknown[] {
    const list: unknown[] = [];
    this.#checkDepth(depth);
    while (list.length < count) list.push(this.value(depth + 1));
    return list;
  }

  /** With no prototype, `__proto__` is a key like any other, which `seal` then refuses by name. */
  #fields(count: number, depth: number): object {
    const fields = Object.create(null) as Record<string, unknown>;
    this.#checkDepth(depth);
    for (let index = 0; index < count; index++) {
      const key = this.value(depth + 1);
      if (typeof key !== 'string') throw refusal('has a key that is not text');
      fields[key] = this.value(depth + 1);
    }
    return fields;
  }

  /** The message itself is one level. */
  #checkDepth(depth: number): void {
    if (depth > limits.valueDepth) throw refusal(`has a value nested over ${limits.valueDepth} deep`);
  }

  #text(size: number): string {
    return decoder.decode(this.bytes.subarray(this.#take(size), this.offset));
  }

  #unsigned(size: number): number {
    let value = 0;
    for (let at = this.#take(size); at < this.offset; at++) value = value * 256 + this.bytes[at];
    return value;
  }

  #signed(size: number): number {
    let at = this.#take(size);
    let value = (this.bytes[at] << 24) >> 24;
    while (++at < this.offset) value = value * 256 + this.bytes[at];
    return value;
  }

  #view(size: number): DataView {
    return new DataView(this.bytes.buffer, this.bytes.byteOffset + this.#take(size), size);
  }

  #take(size: number): number {
    if (size > this.bytes.length - this.offset) throw refusal('is cut off');
    this.offset += size;
    return this.offset - size;
  }
}

/** Throws only a SeamlineError. */
export function unpackPlain(bytes: Uint8Array): unknown {
  const reader = new PlainReader(bytes);
  const value = reader.value(0);
  if (reader.offset < bytes.length) throw refusal('is not one MessagePack value');
  return value;
}
