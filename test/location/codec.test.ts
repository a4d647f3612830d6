import { createHash } from 'node:crypto';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { instanceContainerId, portalId, scopeId } from '../../runtime/base/ids.ts';
import { containerKind, makeLocation, readSavedLocation, sameLocation } from '../../runtime/schema/location.ts';
import { decodeLocation, encodeLocation } from '../../runtime/schema/location-codec.ts';

const seeded = { seed: 20_240_611, numRuns: 300 };
const text = fc.string({ unit: 'binary' });
const coordinate = fc.double({ min: -1e30, max: 1e30, noNaN: true });
const locations = fc
  .tuple(
    text,
    text,
    fc.tuple(coordinate, coordinate, coordinate),
    fc.tuple(coordinate, coordinate, coordinate, coordinate),
  )
  .map((parts) => makeLocation(...parts));

const alice = makeLocation('interior/alice', 'rt_11', [1, 2, 3], [0, 0, 0, 1]);
const pose = '0000803f 00000040 00004040 00000000 00000000 00000000 0000803f';
const fromHex = (hex: string) => new Uint8Array(Buffer.from(hex.replaceAll(' ', ''), 'hex'));
const refusal = (words: string) =>
  expect.objectContaining({ code: 'BadLocation', message: expect.stringContaining(words) });

describe('the wire form', () => {
  test.each([null, undefined])('has the public world for a scope key that is %s', (scopeKey) => {
    expect(encodeLocation({ ...alice, scopeKey } as any)).toEqual(fromHex(`0100 0600 72745f3131 ${pose}`));
  });

  test.each([
    ['localPosition', [1, 2]],
    ['localPosition', [1, 2, '3']],
    ['localRotation', [0, 0, 0, 1, 0]],
    ['containerId', null],
    ['scopeKey', 7],
  ])('is refused for a %s of %j', (field, value) => {
    expect(() => encodeLocation({ ...alice, [field]: value })).toThrow(refusal(field));
  });

  test('is the pinned 51 bytes', () => {
    const pinned = fromHex(`0f00 696e746572696f722f616c696365 0600 72745f3131 ${pose}`);
    expect(pinned).toHaveLength(51);
    expect(encodeLocation(alice)).toEqual(pinned);
    expect(decodeLocation(pinned)).toEqual(alice);
  });

  test('gives back any location, from anywhere in a buffer', () => {
    fc.assert(
      fc.property(locations, (location) => {
        const framed = new Uint8Array([9, ...encodeLocation(location), 9]);
        expect(decodeLocation(framed.subarray(1))).toEqual(location);
      }),
      seeded,
    );
  });

  test('keeps a leading byte order mark', () => {
    expect(decodeLocation(encodeLocation({ ...alice, scopeKey: '\ufeffa' })).scopeKey).toBe('\ufeffa');
  });

  test('reads a null string as empty', () => {
    expect(decodeLocation(fromHex(`0000 0000 ${pose}`))).toEqual({ ...alice, scopeKey: '', containerId: '' });
  });

  test('refuses bytes that are cut off anywhere', () => {
    fc.assert(
      fc.property(locations, fc.nat(), (location, cut) => {
        const bytes = encodeLocation(location);
        expect(() => decodeLocation(bytes.subarray(0, cut % bytes.length))).toThrow(refusal('cut off'));
      }),
      seeded,
    );
  });

  test('holds a string of 65,534 bytes and no more', () => {
    const longest = 'é'.repeat(32_767);
    expect(decodeLocation(encodeLocation({ ...alice, containerId: longest })).containerId).toBe(longest);
    expect(() => encodeLocation({ ...alice, containerId: `${longest}x` })).toThrow(refusal('containerId is 65535'));
  });

  test('refuses text that would not come back the same', () => {
    expect(() => encodeLocation({ ...alice, scopeKey: '\ud83d' })).toThrow(refusal('surrogate'));
    expect(() => decodeLocation(fromHex(`0200 ff 0100 ${pose}`))).toThrow(refusal('scopeKey is not UTF-8'));
  });
});

describe('a location', () => {
  test('is rounded to f32 and frozen', () => {
    const location = makeLocation('', 'a', [0.1, 0, 0], [0, 0.7, 0, 0.7]);
    expect(location.localPosition[0]).toBe(0.10000000149011612);
    expect(location.localRotation[1]).toBe(0.699999988079071);
    expect([location, location.localPosition, location.localRotation].every(Object.isFrozen)).toBe(true);
  });

  test('compares exactly', () => {
    expect(sameLocation(alice, { ...alice, localRotation: [-0, 0, 0, 1] })).toBe(true);
    expect(sameLocation(alice, { ...alice, localRotation: [0, 0, 0, -1] })).toBe(false);
    expect(sameLocation(alice, { ...alice, localPosition: [1, 2, 3.0000002] })).toBe(false);
    expect(sameLocation(alice, { ...alice, scopeKey: 'interior/Alice' })).toBe(false);
    expect(sameLocation(alice, { ...alice, containerId: 'rt_12' })).toBe(false);
    const lost = makeLocation('', '', [Number.NaN, 0, 0], [0, 0, 0, 1]);
    expect(sameLocation(lost, lost)).toBe(false);
  });

  test.each([
    ['', 'None'],
    ['ship#7', 'Dynamic'],
    ['rt_1#2', 'Dynamic'],
    ['rt_0', 'Runtime'],
    ['rt_18446744073709551615', 'Runtime'],
    ['rt_18446744073709551616', 'Static'],
    ['rt_', 'Static'],
    ['rt_-1', 'Static'],
    ['rt_1\n', 'Static'],
    ['RT_1', 'Static'],
    ['plaza', 'Static'],
  ])('in container %j is of kind %s', (id, kind) => {
    expect(containerKind(id)).toBe(kind);
  });
});

describe('a saved location', () => {
  test('comes back the same from JSON', () => {
    fc.assert(
      fc.property(locations, (location) => {
        expect(sameLocation(readSavedLocation(JSON.parse(JSON.stringify(location))), location)).toBe(true);
      }),
      seeded,
    );
  });

  test('with no scope key is in the public world', () => {
    const { scopeKey: _, ...older } = alice;
    expect(readSavedLocation(older)).toEqual({ ...alice, scopeKey: '' });
    expect(readSavedLocation({ ...older, scopeKey: null }).scopeKey).toBe('');
  });

  test.each([
    [null, 'must be an object'],
    [[1, 2, 3], 'but it is [1, 2, 3]'],
    [{ ...alice, scopeKey: 7 }, 'scopeKey must be a string'],
    [{ ...alice, containerId: undefined }, 'containerId must be a string'],
    [{ ...alice, localPosition: [1, 2] }, 'localPosition must be [x, y, z]'],
    [{ ...alice, localPosition: [1, 2, Number.NaN] }, 'but it is [1, 2, NaN]'],
    [{ ...alice, localPosition: [1, 2, 1e39] }, 'finite 32-bit float'],
    [{ ...alice, localRotation: [0, 0, 0, '1'] }, 'localRotation must be [x, y, z, w]'],
  ])('%j is refused', (value, words) => {
    expect(() => readSavedLocation(value)).toThrow(refusal(words));
  });
});

describe('ids', () => {
  const reference = (input: string) => createHash('sha256').update(input).digest().readBigUInt64BE();

  test('match the pinned figures', () => {
    expect(scopeId('interior/alice')).toBe(3621369163035106026n);
    expect(scopeId('')).toBe(0n);
  });

  test("agree with Node's SHA-256 for any text", () => {
    fc.assert(
      fc.property(fc.string({ unit: 'binary', minLength: 1 }), text, (first, second) => {
        expect(scopeId(first)).toBe(reference(first));
        expect(portalId(first, second)).toBe(reference(`${first}#${second}`));
        expect(instanceContainerId(first, second)).toBe(`rt_${reference(`${first}/${second}`)}`);
        expect(containerKind(instanceContainerId(first, second))).toBe('Runtime');
      }),
      seeded,
    );
  });
});
