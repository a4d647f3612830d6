import fc from 'fast-check';
import { SeamlineError } from 'seamline';
import { expect, test } from 'vitest';
import { encodedBytes } from '../../runtime/base/size.ts';
import { noTrack } from '../../runtime/replication/track.ts';
import { ByteReader, ByteWriter } from '../../transport/wire/bytes.ts';
import { decodeClientMessage } from '../../transport/wire/client-message.ts';
import { decodeFromGateway } from '../../transport/wire/frame-reader.ts';
import { decodeRecord, encodeRecord } from '../../transport/wire/journal-record.ts';
import { pack, unpack } from '../../transport/wire/pack.ts';
import { EncodedPacket } from '../../transport/wire/packet.ts';
import { packPlain, unpackPlain } from '../../transport/wire/plain-pack.ts';
import { onBus } from '../support/faults.ts';
import { meadow, west } from '../support/meadow.ts';
import { meshOf } from '../support/mesh.ts';
import { mangled } from './fuzz.ts';

const seeded = (numRuns) => ({ seed: 5, numRuns });

test('integers of up to 52 bits read back', () => {
  const property = fc.property(fc.integer({ min: -(2 ** 52) + 1, max: 2 ** 52 - 1 }), (value) => {
    const out = new ByteWriter();
    out.signed(value);
    expect(new ByteReader(out.written).signed()).toBe(value);
  });
  fc.assert(property, seeded(2000));
});

test('whatever a client sends is either a well-formed message or a clear error', () => {
  const shaped = fc
    .tuple(fc.nat(5), fc.array(fc.oneof(fc.nat(), fc.jsonValue()), { maxLength: 5 }))
    .map(([first, rest]) => packPlain([first, ...rest]));
  const json = fc.jsonValue().map((fields) => Buffer.from(JSON.stringify(['hello', fields])));
  let accepted = 0;
  const property = fc.property(fc.oneof(fc.uint8Array(), json, shaped), (bytes) => {
    try {
      expect(['hello', 'input', 'command', 'warm', 'ping', 'logout']).toContain(decodeClientMessage(bytes)[0]);
      accepted++;
    } catch (error) {
      expect(error).toBeInstanceOf(SeamlineError);
    }
  });
  fc.assert(property, seeded(4000));
  expect(accepted).toBeGreaterThan(100);
});

test("a client's values are MessagePack as a library reads and writes it, of the size that limits count", () => {
  const edges = [31, 32, 127, 128, 255, 256, 32_768, 65_535, 65_536, 2 ** 31, 2 ** 32, 2 ** 53 - 1, 0.1];
  const long = [31, 32, 255, 256, 65_536].flatMap((length) => ['a'.repeat(length), Array(length).fill(1)]);
  const wide = Object.fromEntries(Array.from({ length: 16 }, (_, index) => [`é${index}`, index]));
  const random = fc.sample(fc.json({ maxDepth: 3 }), seeded(300)).filter((text) => !text.includes('__proto__'));
  const values = [...edges.flatMap((edge) => [edge, -edge, -edge - 1]), ...long, wide];
  for (const text of [...random, ...values.map((value) => JSON.stringify(value))]) {
    const value = JSON.parse(text);
    const bytes = packPlain(value);
    const read = [unpack(bytes), unpackPlain(bytes), unpackPlain(pack(value))].map((each) => JSON.stringify(each));
    expect([...read, bytes.length]).toEqual([text, text, text, encodedBytes(value)]);
  }
  const others = ['ca3fc00000', 'cf0000000700000001', 'd3fffffffffffffffe'];
  expect(others.map((hex) => unpackPlain(Buffer.from(hex, 'hex')))).toEqual([1.5, 7 * 2 ** 32 + 1, -2]);
});

test('any change to a journal record is noticed', () => {
  const body = new Uint8Array(40).fill(7);
  const whole = encodeRecord({ type: 'commit', epoch: 3, activation: 'h/1', previous: 9, part: 0, parts: 1, body });
  const property = fc.property(mangled([whole]), (bytes) => {
    fc.pre(!bytes.equals(whole));
    expect(() => decodeRecord(bytes, () => 'It')).toThrow(expect.objectContaining({ code: 'StoredData' }));
  });
  fc.assert(property, seeded(2000));
});

test('mangled packets and frames decode or throw, and a host that is sent such packets recovers', async () => {
  const packets: [string, Uint8Array][] = [];
  const wrap = onBus((bus) => ({
    publish(subject, bytes) {
      if (subject.includes('stream') && bytes.length > 16) packets.push([subject, bytes]);
      bus.publish(subject, bytes);
    },
  }));
  const mesh = await meshOf(meadow(), { wrap });
  const { client, bytes: frames } = await mesh.wire();
  const id = await mesh.spawn(west, 'walker', { position: [45, 0, 0], velocity: [5, 0, 1] });
  await mesh.run(2);

  const read = (tracks) => {
    while (tracks && tracks.next() >= 0) tracks.read(noTrack);
  };
  const readPacket = (packet) => [packet.readNews(), read(packet.tracks)];
  const decoders: [Uint8Array[], (bytes) => unknown][] = [
    [packets.map(([, bytes]) => bytes), (bytes) => readPacket(new EncodedPacket(bytes))],
    [frames.filter(({ length }) => length > 16), (bytes) => read((decodeFromGateway(bytes) as any).tracks)],
  ];
  for (const [samples, decode] of decoders) {
    const outcomes = fc.sample(mangled(samples), seeded(2000)).map((bytes) => {
      try {
        decode(bytes);
        return 'decoded';
      } catch (error) {
        return error instanceof Error ? 'threw' : 'threw something else';
      }
    });
    expect(new Set(outcomes)).toEqual(new Set(['decoded', 'threw']));
  }

  const { bus } = mesh.virtual.serving[0].node.context;
  for (const [subject, bytes] of packets.slice()) bus.publish(subject, bytes.subarray(0, bytes.length >> 1));
  for (const subject of ['ownership.heartbeat', 'ownership.quiet', 'ownership.coordinator'])
    bus.publish(subject, Uint8Array.of(0xc1, 0xff));
  await mesh.ask(`entity/${id}`, 'add', 3);
  await mesh.run(2);
  expect(client.get(id).state.count).toBe(3);
  expect(mesh.takeProblems().length).toBeGreaterThan(0);
});
