// docs/protocol.md and its vectors, against the product and against a client that knows only them.

import { readFileSync } from 'node:fs';
import { defineEntity, defineWorld, grid, yaw } from 'seamline';
import { describe, expect, test } from 'vitest';
import { z } from 'zod';
import { applyPatch, diff } from '../../runtime/base/patch.ts';
import { advance, noTrack, Track } from '../../runtime/replication/track.ts';
import { ByteReader, ByteWriter } from '../../transport/wire/bytes.ts';
import { decodeClientMessage } from '../../transport/wire/client-message.ts';
import { encodeClientMessage } from '../../transport/wire/client-writer.ts';
import { decodeFromGateway } from '../../transport/wire/frame-reader.ts';
import { encodeNotice, FrameWriter } from '../../transport/wire/frame-writer.ts';
import { messageTypes, protocolVersion } from '../../transport/wire/play-protocol.ts';
import { meadow } from '../support/meadow.ts';
import { meshOf } from '../support/mesh.ts';
import { Cursor, IndependentClient, move, patched } from './independent-client.ts';

const vectors = JSON.parse(readFileSync(new URL('../../docs/protocol-vectors.json', import.meta.url), 'utf8'));
const hexOf = (bytes) => Buffer.from(bytes).toString('hex');
const bytesOf = (hex) => Buffer.from(hex, 'hex');
const trackOf = (fields): Track => Object.assign(new Track(), fields);

describe('the vectors agree with both clients and the gateway', () => {
  test('on numbers', () => {
    expect(vectors.protocol).toBe(protocolVersion);
    for (const { hex, ...number } of vectors.numbers) {
      const [[kind, value]] = Object.entries(number);
      const out = new ByteWriter();
      out[kind](value);
      const read = [new ByteReader(bytesOf(hex))[kind](), new Cursor(bytesOf(hex))[kind]()];
      expect([hexOf(out.written), ...read]).toEqual([hex, value, value]);
    }
  });

  test('on a client’s messages', () => {
    for (const { message, hex } of vectors.messages) {
      const named: any = [messageTypes[message[0]] ?? message[0], ...message.slice(1)];
      expect(hexOf(encodeClientMessage(named))).toBe(hex);
      expect(decodeClientMessage(bytesOf(hex)).filter((part) => part !== undefined)).toMatchObject(named);
    }
  });

  test('on notices', () => {
    for (const { notice, hex } of vectors.notices)
      expect([hexOf(encodeNotice(notice)), decodeFromGateway(bytesOf(hex))]).toEqual([hex, notice]);
  });

  test('on patches', () => {
    for (const { before, patch, after } of vectors.patches)
      expect([diff(before, after), applyPatch(before, patch), patched(before, patch)]).toEqual([patch, after, after]);
  });

  test('on where a track leads', () => {
    for (const { track, tick, pose } of vectors.moves) {
      expect(advance(trackOf(track), tick, new Track())).toMatchObject(pose);
      expect(move(track, tick - track.tick, track.turn, track.spin)).toEqual(pose);
    }
  });

  test('on frames', () => {
    const [writer, client, held] = [new FrameWriter(), new IndependentClient(), new Map<number, Track>()];
    for (const { hex, tick, lag, ops, tracks } of vectors.frames) {
      const frame: any = decodeFromGateway(bytesOf(hex));
      client.receive(bytesOf(hex));
      writer.begin(tick);
      for (const { handle, afresh, track } of tracks) {
        const read = [frame.tracks.next(), { ...frame.tracks.read(held.get(handle)) }];
        expect([...read, client.byHandle.get(handle).track]).toEqual([handle, track, track]);
        writer.track(handle, afresh ? noTrack : held.get(handle)!, trackOf(track));
        held.set(handle, trackOf(track));
      }
      for (const op of ops) writer.note(op);
      expect([frame.tick, frame.lag, frame.notes, frame.tracks.next()]).toEqual([tick, lag, ops, -1]);
      expect(hexOf(writer.finish(tick, lag))).toBe(hex);
    }
  });
});

const hunt = defineWorld({
  tickRate: 20,
  pawn: 'player',
  entities: {
    player: defineEntity({
      ownerState: z.object({ notes: z.array(z.string()).default([]) }),
      input: z.object({ x: z.number() }),
      commands: { note: { payload: z.string(), reply: z.int() } },
      events: { noted: z.int() },
    }),
    wolf: defineEntity({ state: z.object({ ticks: z.int().default(0), howls: z.array(z.int()).default([]) }) }),
  },
  containers: grid({ id: 'field', cells: [2, 1], size: [100, 20, 100] }),
  interest: { midDivisor: 1, farDivisor: 1 },
}).implement({
  firstJoin: () => ({ container: 'field-0-0', position: [45, 0, 0] }),
  populate(field) {
    for (let count = 0; count < 4; count++) field.spawn('wolf', { position: [-Math.sign(field.center[0]) * 48, 0, 0] });
  },
  entities: {
    player: {
      tick: (self) => void (self.velocity = [self.input?.x ?? 0, 0, 0]),
      commands: {
        note(self, line) {
          self.ownerState.notes = [...self.ownerState.notes, line];
          self.emit('noted', line.length);
          return self.ownerState.notes.length;
        },
      },
    },
    wolf: {
      tick(self) {
        const [x, , z] = self.velocity;
        const ticks = ++self.state.ticks;
        const heading =
          Math.atan2(x, z) + (self.random() < 0.05 ? 2 : ticks % 80 < 40 ? 0.06 : Math.sin(ticks / 9) / 9);
        self.velocity = [Math.sin(heading) * 4, 0, Math.cos(heading) * 4];
        self.rotation = yaw(heading);
        if (self.random() < 0.1) self.state.howls = [...self.state.howls.slice(-3), ticks];
        if (self.random() < 0.005) self.teleport([0, 0, 0]);
      },
    },
  },
});

test('a client that was written from the page plays, resumes on another gateway, and sees what the SDK sees', async () => {
  const mesh = await meshOf(hunt);
  const sdk = await mesh.connect();
  const [client, seen, shown] = [new IndependentClient(), new Map(), new Map()];
  sdk.onFrame((tick) => {
    const wolves = sdk.all('wolf').map(({ id, state, latestPosition }) => [id, { state, position: latestPosition }]);
    shown.set(tick, Object.fromEntries(wolves));
  });
  const dial = (host) => {
    const line = mesh.virtual.platform().dial(host, {
      opened: () => client.greet((bytes) => line.send(bytes)),
      message(bytes) {
        client.receive(Buffer.from(bytes));
        if (bytes[0] !== 0) seen.set(client.tick, client.view);
      },
      closed() {},
    });
    return line;
  };
  const first = dial('host-1');
  await mesh.run(1);
  const { pawn } = client.welcome;
  client.input({ x: 2.5 });
  client.command('note', 'n'.repeat(40_000));
  client.command('fly');
  client.say([2, 77]);
  await mesh.run(4);
  client.command('note', 'once');
  first.close();
  await mesh.run(0.2);
  dial('host-2');
  await mesh.run(4);

  expect([...client.outcomes]).toEqual([
    [1, { value: 1 }],
    [2, { error: { code: 'UnknownName', message: expect.any(String) } }],
    [3, { value: 2 }],
  ]);
  expect(client.ownerState.notes.map(({ length }) => length)).toEqual([40_000, 4]);
  expect(client.events).toEqual([[pawn, 'noted', 40_000]]);
  expect(client.view[pawn].position[0]).toBeCloseTo(15, 0);
  const both = [...seen].filter(([tick]) => shown.has(tick));
  expect(both.length).toBeGreaterThan(150);
  for (const [tick, view] of both) {
    expect(Object.keys(shown.get(tick))).toHaveLength(8);
    expect(view).toMatchObject(shown.get(tick));
  }

  client.say([4]);
  await mesh.run(1);
  const types = client.notices.map(({ type }) => type);
  expect(types).toEqual(expect.arrayContaining(['welcome', 'part', 'done', 'pong']));
  expect(client.notices.at(-1)).toMatchObject({ type: 'bye', reason: 'LoggedOut' });
});

test('a page of release 0.4.0 is told to reload', async () => {
  // Recorded from that release's client, which took this answer for `Incompatible`, and did not dial again.
  const hello = '["hello",{"protocol":1,"client":"mu7i8v1yvxe461nxjhmd31w4lj","resume":false}]';
  const answer =
    '0083a474797065a3627965a6726561736f6eac496e636f6d70617469626c65a76d657373616765d94054686520636c69656e7420737065616b732070726f746f636f6c20312c20616e64207468652073657276657220322e2052656c6f61642074686520706167652e';
  const mesh = await meshOf(meadow(), { hosts: 1 });
  const heard: string[] = [];
  const line = mesh.virtual.platform().dial('*', {
    opened: () => line.send(Buffer.from(hello)),
    message: (bytes) => heard.push(hexOf(bytes)),
    closed: () => heard.push('closed'),
  });
  await mesh.run(1);
  expect(heard).toEqual([answer, 'closed']);
});
