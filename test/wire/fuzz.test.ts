import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { crc32, gunzipSync, gzipSync } from 'node:zlib';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { issueGuestToken, readGuestToken } from '../../actors/gateway/guest-token.ts';
import { parseAddress } from '../../runtime/base/address.ts';
import { SeamlineError } from '../../runtime/base/error.ts';
import { applyPatch, diff } from '../../runtime/base/patch.ts';
import { decodeLocation, encodeLocation } from '../../runtime/schema/location-codec.ts';
import { makeLocation, readSavedLocation } from '../../runtime/schema/location.ts';
import { decode, encode } from '../../transport/admin/encoding.ts';
import { answer } from '../../transport/admin/line.ts';
import { Fragmenter, Reassembler } from '../../transport/bus/message-parts.ts';
import { importWorld } from '../../transport/store/archive.ts';
import { MemoryStore } from '../../transport/store/memory-store.ts';
import { Replay } from '../../transport/store/replay.ts';
import { listJournals } from '../../transport/store/store.ts';
import { ByteReader } from '../../transport/wire/bytes.ts';
import { decodeClientMessage } from '../../transport/wire/client-message.ts';
import { decodeRecord, encodeRecord } from '../../transport/wire/journal-record.ts';
import { pack, unpack } from '../../transport/wire/pack.ts';
import { fileOf } from '../durability/keepsake.ts';
import { onBus } from '../support/faults.ts';
import { meadow, west } from '../support/meadow.ts';
import { meshOf } from '../support/mesh.ts';
import { tempFolder } from '../support/temp-folder.ts';
import { bend, bent, fuzz, hostile, mangled, seeds } from './fuzz.ts';

const packed = (samples: unknown[]) => fc.oneof(mangled(samples.map(pack)), bent(samples).map(pack));
const texts = (samples: string[]) => mangled(samples.map((text) => Buffer.from(text))).map(String);

/** Lets through only the error that the decoder's callers are ready for. */
const refusing = (code: string, work) => async (input) => {
  try {
    await work(input);
  } catch (error) {
    if (!(error instanceof SeamlineError) || error.code !== code) throw error;
  }
};

const header = { epoch: 1, activation: 'h/1', part: 0, parts: 1 };
const snapshot = {
  rows: [
    ['entities', 0, { id: 'crate:1', pose: [0, 0, 0, 1, 0, 0, 0, 0, 0, 1] }],
    ['meta', 'a', 1],
  ],
};
const commit = {
  rows: [['meta', 'a']],
  pending: [0, 1, 5000, 'ring', { times: 2 }, true],
  poses: new Uint8Array(88),
  glides: [0.05, Uint8Array.of(3)],
};

test('a record whose checksum is right, whatever it holds, is read or refused as stored data', async () => {
  const read = (content) => {
    const bytes = Buffer.concat([Uint8Array.of(2, 0, 0, 0, 0), content]);
    bytes.writeUInt32LE(crc32(content), 1);
    expect(decodeRecord(bytes, () => 'It')).toMatchObject({ type: expect.any(String), activation: expect.any(String) });
  };
  await fuzz(packed([[1, 3, 'h/1', 9, 0, 1, pack(commit)]]), 500, refusing('StoredData', read));
});

test('a replay applies a body or names its fault', async () => {
  const outcomes = new Set();
  await fuzz(packed([snapshot, commit]), 1000, (body) => {
    const replay = new Replay('a');
    replay.feed({
      sequence: 1,
      bytes: encodeRecord({ ...header, type: 'snapshot', previous: 0, body: pack(snapshot) }),
    });
    replay.feed({ sequence: 2, bytes: encodeRecord({ ...header, type: 'commit', previous: 1, body }) });
    outcomes.add(replay.fault?.code);
  });
  expect(outcomes).toEqual(new Set([undefined, 'StoredData']));
});

test('an archive is imported, or refused with nothing written', async () => {
  const file = join(tempFolder(), 'world');
  const whole = gunzipSync(readFileSync(fileOf(2, 'seamline')));
  const start = whole.indexOf('\n') + 1;
  const rest = whole.subarray(start + 4 + whole.readUInt32LE(start));
  const withFirst = (body) =>
    Buffer.concat([whole.subarray(0, start), new Uint8Array(Uint32Array.of(body.length).buffer), body, rest]);
  const archives = fc.oneof(mangled([whole]), packed([['0first', 1, snapshot.rows]]).map(withFirst));
  const outcomes = new Set();
  await fuzz(archives, 100, async (bytes) => {
    writeFileSync(file, gzipSync(bytes));
    const store = new MemoryStore();
    const code = await importWorld(store, file).then(
      () => 'imported',
      (error) => error.code,
    );
    outcomes.add(`${code}, ${(await listJournals(store)).length > 0 ? 'written' : 'empty'}`);
  });
  expect(outcomes).toEqual(new Set(['imported, written', 'StoredData, empty']));
});

test("a client's message is read or refused", async () => {
  const hello = ['hello', { protocol: 2, client: 'c', token: 't', resume: true, began: 1, turn: ['page', 1] }];
  const messages = [
    [1, 1, 0, 5.5, 'note', { list: [1, { a: 'b' }] }],
    [0, 7, { x: 1 }],
    [3, 1, 'error'],
    [2, 1],
  ];
  const inputs = fc.oneof(
    mangled([Buffer.from(JSON.stringify(hello))]),
    bent([hello]).map((each) => Buffer.from(JSON.stringify(each) ?? '')),
    packed(messages),
  );
  await fuzz(inputs, 1500, refusing('BadValue', decodeClientMessage));
  const nested = (depth) => Buffer.from(`930001${'91'.repeat(depth)}00`, 'hex');
  expect(decodeClientMessage(nested(32))[0]).toBe('input');
  for (const depth of [33, 20_000]) expect(() => decodeClientMessage(nested(depth))).toThrow('nested over 32 deep');
});

test('any admin request gets a reply, and leaves the mesh well', async () => {
  const mesh = await meshOf(meadow(), { hosts: 1 });
  const id = await mesh.spawn(west, 'walker');
  const requests = [
    { to: `entity/${id}`, name: 'add', payload: 1, key: 'k', timeoutSeconds: 1 },
    { to: west, name: 'sys.spawn', payload: { kind: 'item', position: [1, 0, 1], serverState: { taken: true } } },
    { to: 'mesh', name: 'sys.move', payload: { container: 'field-0-0', host: 'host-1' } },
    { to: 'host/host-1', name: 'sys.describe' },
  ];
  const json = bent(requests).map((request) => Buffer.from(JSON.stringify(request) ?? ''));
  const outcomes = new Set();
  await fuzz(fc.oneof(packed(requests), json, mangled(requests.map((each) => encode(each)))), 400, async (bytes) => {
    const { error } = decode(await answer(bytes, (...ask) => mesh.ask(...ask))) as any;
    if (error?.code === 'HandlerFailed' && !error.message.includes('unlucky')) throw new Error(error.message);
    outcomes.add(error?.code);
  });
  expect([...outcomes]).toEqual(expect.arrayContaining([undefined, 'BadValue', 'BadAddress']));
  expect(mesh.takeProblems().filter((problem) => !problem.includes('unlucky'))).toEqual([]);
});

test('stray parts take no more memory than they have, and spoil no later message', async () => {
  const reassembler = new Reassembler();
  const message = Buffer.alloc(90, 7);
  const parts = Array.from(new Fragmenter().split(message, 50));
  await fuzz(mangled(parts), 1000, (part) => reassembler.add(1, part));
  expect(parts.map((part) => reassembler.add(1, part)).at(-1)).toEqual(message);
});

test('a location, in either form, is read or refused', async () => {
  const location = makeLocation('vault/é', 'rt_11', [1, 2, 3], [0, 0, 0, 1]);
  await fuzz(mangled([encodeLocation(location)]), 500, refusing('BadLocation', decodeLocation));
  const readsBack = (saved) => expect(decodeLocation(encodeLocation(saved))).toEqual(readSavedLocation(saved));
  await fuzz(bent([location]), 500, refusing('BadLocation', readsBack));
});

test('a guest token that is changed names nobody', async () => {
  const keys = { current: { number: 1, secret: 'key' }, former: [{ number: 0, secret: 'old', until: 1 }] };
  const token = issueGuestToken(keys, 'guest-1', 0);
  await fuzz(texts([token]), 500, (text) => expect('identity' in readGuestToken(keys, text, 0)).toBe(text === token));
});

test('an address is read or refused', async () => {
  const addresses = texts(['portal/a%2Fb/%E8%AA%9E', 'entity/crate:1', 'mesh']);
  await fuzz(fc.oneof(addresses, hostile), 500, refusing('BadAddress', parseAddress));
});

test('a patch that does not fit throws, or gives a value of a sane size', async () => {
  const before = { list: [1, { a: 2 }, 3], log: ['a', 'b'], gone: 1 };
  const patch = diff(before, { list: [1, { a: 3 }, 3], log: ['b', 'c', 'd'], added: [] });
  const outcomes = new Set();
  await fuzz(packed([patch]), 1000, (bytes) => {
    let after: any;
    try {
      after = applyPatch(before, unpack(bytes) as any);
    } catch (error) {
      return outcomes.add(error instanceof Error);
    }
    outcomes.add('applied');
    if (Array.isArray(after?.list)) expect(after.list.length).toBeLessThan(100);
  });
  expect(outcomes).toEqual(new Set([true, 'applied']));
});

/** Changes a byte, or if the message ends in MessagePack, perhaps a part of that. `numbers` come before its tracks. */
function spoil(bytes: Uint8Array, numbers: number, [how, where, byte, part]: any): Uint8Array {
  const input = new ByteReader(bytes);
  for (let count = 0; count < numbers; count++) input.unsigned();
  input.bytes(input.unsigned());
  if (how === 'byte' || input.remaining === 0) return Uint8Array.from(bytes).with(where % bytes.length, byte);
  return Buffer.concat([
    bytes.subarray(0, input.offset),
    pack(bend(unpack(bytes.subarray(input.offset)), where, part)),
  ]);
}

/** Gives a function that spoils about one message in four. */
function spoiler(seed: number, numbers: number) {
  const how = fc.constantFrom('byte', 'part', 'part', ...Array(9).fill('not'));
  const plans = fc.sample(fc.tuple(how, fc.nat(), fc.nat(255), hostile), { seed, numRuns: 1000, unbiased: true });
  let count = 0;
  return (bytes: Uint8Array) => {
    const plan = plans[count++ % plans.length];
    return plan[0] === 'not' ? bytes : spoil(bytes, numbers, plan);
  };
}

async function play(mesh) {
  for (let round = 0; round < 20; round++) {
    const id = await mesh.spawn(west, 'walker', { position: [48, 0, 0], velocity: [9, 0, 1] });
    await mesh.ask(`entity/${id}`, 'ring');
    await mesh.step(4);
    expect(await mesh.ask(`entity/${id}`, 'add', 2)).toBe(2);
  }
}

test.each(seeds)('hosts play on while the packets between them are spoilt (seed %d)', async (seed) => {
  const spoilt = spoiler(seed, 4);
  let isSpoiling = false;
  const wrap = onBus((bus) => ({
    publish: (subject, bytes) =>
      bus.publish(subject, isSpoiling && subject.startsWith('entity.stream') ? spoilt(bytes) : bytes),
  }));
  const mesh = await meshOf(meadow(), { wrap });
  await mesh.move('field-0-0', 'host-1');
  await mesh.move('field-1-0', 'host-2');
  await mesh.connect({ host: 'host-2' });
  isSpoiling = true;
  await play(mesh);
  expect(mesh.takeProblems().filter((problem) => !problem.includes('stream could not be read'))).toEqual([]);
});

test.each(seeds)('a client outlives frames that are spoilt (seed %d)', async (seed) => {
  const spoilt = spoiler(seed, 2);
  const mesh = await meshOf(meadow(), { hosts: 1 });
  const { lines } = await mesh.wire();
  const tamper = ({ socket }) => {
    const { send } = socket;
    socket.send = (bytes) => send(bytes[0] === 0 ? bytes : spoilt(bytes));
  };
  tamper(lines[0]);
  lines.push = (line) => tamper(line);
  await play(mesh);
});
