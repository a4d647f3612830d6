// A client that follows docs/protocol.md, and shares no code with Seamline's. If the page is wrong, this is too.

import { Packr } from 'msgpackr';

const msgpack = new Packr({ useRecords: false, variableMapSize: true });
const round = (value) => Math.floor(value + 0.5);
const zeros = { tick: 0, x: 0, y: 0, z: 0, dx: 0, dy: 0, dz: 0, rx: 0, ry: 0, rz: 0, rw: 1024, turn: 0, spin: 0 };

export class Cursor {
  at = 0;

  constructor(readonly bytes: Buffer) {}

  unsigned() {
    const byte = this.bytes[this.at++];
    return byte < 128 ? byte : byte - 128 + 128 * this.unsigned();
  }

  signed() {
    const number = this.unsigned();
    return number % 2 === 0 ? number / 2 : (-number - 1) / 2;
  }

  floats(count, size) {
    const read = (at) => (size === 8 ? this.bytes.readDoubleLE(at) : this.bytes.readFloatLE(at));
    return Array.from({ length: count }, () => read((this.at += size) - size));
  }
}

function rotor(rate, count) {
  const t = rate / 131072;
  let [c, s, cos, sin] = [(1 - t * t) / (1 + t * t), (2 * t) / (1 + t * t), 1, 0];
  for (let left = count; left > 0; left = Math.floor(left / 2)) {
    if (left % 2 === 1) [cos, sin] = [cos * c - sin * s, cos * s + sin * c];
    [c, s] = [c * c - s * s, 2 * c * s];
  }
  return [cos, sin];
}

export function move({ x, y, z, dx, dy, dz, rx, ry, rz, rw }, n, turn, spin) {
  const p = { x: x + dx * n, y: y + dy * n, z: z + dz * n, dx, dy, dz, rx, ry, rz, rw };
  if (turn !== 0 && n > 0) {
    const [cos, sin] = rotor(turn, 2 * n);
    const [u, v, t] = [dx * cos + dz * sin, dz * cos - dx * sin, turn / 131072];
    const r = (1 - t * t) / (4 * t);
    p.x = x + round((u - dx) / 2 - (v - dz) * r);
    p.z = z + round((v - dz) / 2 + (u - dx) * r);
    [p.dx, p.dz] = [round(u), round(v)];
  }
  if (spin !== 0 && n > 0) {
    const [cos, sin] = rotor(spin, n);
    [p.rx, p.rz] = [round(rx * cos + rz * sin), round(rz * cos - rx * sin)];
    [p.ry, p.rw] = [round(ry * cos + rw * sin), round(rw * cos - ry * sin)];
  }
  return p;
}

function readTrack(cursor: Cursor, frameTick, last) {
  const mask = cursor.unsigned();
  const take = (bit) => (mask & bit ? cursor.signed() : 0);
  const held = mask & 4096 ? zeros : last;
  const tick = frameTick - take(64);
  const turn = held.turn + take(8);
  const spin = (held.spin === held.turn ? turn : held.spin) + take(1024);
  const before = move(held, mask & 4096 ? 0 : tick - held.tick - 1, held.turn, held.spin);
  const guess = move(before, 1, turn, spin);
  const [dx, dy, dz] = [guess.dx + take(1), guess.dy + take(128), guess.dz + take(2)];
  if (mask & 2048) {
    const exact = { position: cursor.floats(3, 8), rotation: cursor.floats(4, 4) };
    const [x, y, z] = exact.position.map((part) => round(part * 8192));
    const [rx, ry, rz, rw] = exact.rotation.map((part) => round(part * 1024));
    return { tick, x, y, z, dx, dy, dz, rx, ry, rz, rw, turn, spin, exact };
  }
  const [x, y, z] = [before.x + dx + take(16), before.y + dy + take(256), before.z + dz + take(32)];
  const [ry, rw, rx, rz] = [guess.ry + take(4), guess.rw + take(4), guess.rx + take(512), guess.rz + take(512)];
  return { tick, x, y, z, dx, dy, dz, rx, ry, rz, rw, turn, spin };
}

export function patched(value, [type, ...rest]: any[]) {
  if (type === 0) return rest[0];
  const copy = type === 1 ? { ...value } : [...value];
  if (type === 2) for (const [start, count, items] of rest) copy.splice(start, count, ...items);
  else for (const [key, patch] of type === 1 ? Object.entries(rest[0]) : rest[0]) copy[key] = patched(copy[key], patch);
  if (type === 1) for (const key of rest[1] ?? []) delete copy[key];
  return copy;
}

export class IndependentClient {
  readonly notices: any[] = [];
  readonly events: unknown[] = [];
  readonly outcomes = new Map<number, unknown>();
  readonly byHandle = new Map<number, any>();
  ownerState: any = {};
  tick = 0;
  welcome: any;
  #send!: (bytes: Uint8Array) => void;
  readonly #containers = new Map<number, any>();
  readonly #commands: unknown[][] = [];
  #input: unknown;
  #parts: Uint8Array[] = [];

  /** Call it when a socket has opened. */
  greet(send) {
    const { token, began } = this.welcome ?? {};
    const hello = { protocol: 2, client: 'apart', token, resume: !!this.welcome, began, confirmed: this.#confirmed };
    this.#send = send;
    send(Buffer.from(JSON.stringify(['hello', hello])));
  }

  say(message) {
    this.#send(Buffer.from(msgpack.pack(message)));
  }

  input(value) {
    this.say([0, 0, (this.#input = value)]);
  }

  command(...call) {
    this.say([1, this.#commands.push(call), this.#confirmed, this.tick, ...call]);
  }

  receive(bytes: Buffer) {
    if (bytes[0] === 0) this.#notice(msgpack.unpack(bytes.subarray(1)));
    else this.#frame(new Cursor(bytes));
  }

  /** Every entity by its id, as of the newest frame. */
  get view() {
    const entities = [...this.byHandle.values()].map(({ id, state, container, track }) => {
      const n = this.tick - track.tick;
      const { x, y, z, dx, dy, dz } = move(track, n, track.turn, track.spin);
      const local = track.exact
        ? track.exact.position.map((part, axis) => part + ([dx, dy, dz][axis] * n) / 8192)
        : [x / 8192, y / 8192, z / 8192];
      return [id, { state, position: local.map((part, axis) => container.center[axis] + part) }];
    });
    return Object.fromEntries(entities);
  }

  get #confirmed() {
    let number = 0;
    while (this.outcomes.has(number + 1)) number++;
    return number;
  }

  #notice(notice) {
    this.notices.push(notice);
    if (notice.type === 'done') for (const [number, outcome] of notice.outcomes) this.outcomes.set(number, outcome);
    if (notice.type === 'warm') this.say([3, notice.request]);
    if (notice.type === 'part') {
      this.#parts.push(notice.bytes);
      if (notice.offset + notice.bytes.length === notice.total) this.receive(Buffer.concat(this.#parts.splice(0)));
    }
    if (notice.type !== 'welcome') return;
    this.welcome = notice;
    this.ownerState = {};
    this.byHandle.clear();
    if (this.#input !== undefined) this.input(this.#input);
    for (const [index, call] of this.#commands.entries())
      if (!this.outcomes.has(index + 1)) this.say([1, index + 1, this.#confirmed, this.tick, ...call]);
  }

  #frame(cursor: Cursor) {
    const { byHandle } = this;
    const [tick, , length] = [cursor.unsigned(), cursor.unsigned(), cursor.unsigned()];
    const end = cursor.at + length;
    const ops = end < cursor.bytes.length ? msgpack.unpack(cursor.bytes.subarray(end)) : [];
    this.tick = tick;
    for (const [type, handle, value, , id, state] of ops) {
      if (type === 0) this.#containers.set(handle, value);
      if (type === 1) byHandle.set(handle, { id, state });
      if (type === 1 || type === 2) byHandle.get(handle).container = this.#containers.get(value);
    }
    for (let handle = 0; cursor.at < end; ) {
      const entity = byHandle.get((handle += cursor.signed()));
      entity.track = readTrack(cursor, tick, entity.track);
    }
    for (const [type, handle, value, payload] of ops) {
      if (type === 3) byHandle.get(handle).state = patched(byHandle.get(handle).state, value);
      if (type === 4) this.ownerState = patched(this.ownerState, value);
      if (type === 5) this.events.push([byHandle.get(handle).id, value, payload]);
      if (type === 6) byHandle.delete(handle);
    }
  }
}
