import { SeamlineError } from '../base/error.ts';
import type { Box } from '../math/box.ts';
import type { Quat, Vec3 } from '../math/vector.ts';

/** Where an entity is, whichever host simulates it. The same value on every process and in every saved record. */
export interface Location {
  /** `""` in the public world. Opaque: compare it and nothing else. */
  readonly scopeKey: string;
  /** `""` outside every container. */
  readonly containerId: string;
  readonly localPosition: Vec3;
  readonly localRotation: Quat;
}

export type ContainerKind = 'None' | 'Static' | 'Runtime' | 'Dynamic';

const f32 = Math.fround;
const maxU64 = 2n ** 64n - 1n;

/** A frozen location. The pose is rounded to f32, so that it still compares equal after the wire form. */
export function makeLocation(scopeKey: string, containerId: string, position: Vec3, rotation: Quat): Location {
  const localPosition: Vec3 = [f32(position[0]), f32(position[1]), f32(position[2])];
  const localRotation: Quat = [f32(rotation[0]), f32(rotation[1]), f32(rotation[2]), f32(rotation[3])];
  Object.freeze(localPosition);
  Object.freeze(localRotation);
  return Object.freeze({ scopeKey, containerId, localPosition, localRotation });
}

/** Exact equality: -0 equals 0, NaN equals nothing, and the rotations `q` and `-q` differ. */
export function sameLocation(a: Location, b: Location): boolean {
  return (
    a.scopeKey === b.scopeKey &&
    a.containerId === b.containerId &&
    a.localPosition.every((value, axis) => value === b.localPosition[axis]) &&
    a.localRotation.every((value, axis) => value === b.localRotation[axis])
  );
}

/** What kind of container an id names, told from its form alone. */
export function containerKind(id: string): ContainerKind {
  if (id === '') return 'None';
  if (id.includes('#')) return 'Dynamic';
  const digits = /^rt_0*(\d{1,20})(--?\d+--?\d+)?$/.exec(id)?.[1];
  return digits !== undefined && BigInt(digits) <= maxU64 ? 'Runtime' : 'Static';
}

/**
 * Checks a location that was stored or that game code made up, and throws `BadLocation` if it is not one.
 * A record from before scope keys has none, and is in the public world.
 */
export function readSavedLocation(value: unknown): Location {
  if (typeof value !== 'object' || value === null || Array.isArray(value)) {
    throw badLocation('A location', 'an object { scopeKey, containerId, localPosition, localRotation }', value);
  }
  const saved = value as Partial<Record<keyof Location, unknown>>;
  const scopeKey = saved.scopeKey ?? '';
  if (typeof scopeKey !== 'string') {
    throw badLocation("A location's scopeKey", 'a string ("" for the public world)', scopeKey);
  }
  if (typeof saved.containerId !== 'string') {
    throw badLocation("A location's containerId", 'a string ("" for outside every container)', saved.containerId);
  }
  if (!isFiniteList<Vec3>(saved.localPosition, 3)) {
    throw badLocation("A location's localPosition", '[x, y, z], each a finite 32-bit float', saved.localPosition);
  }
  if (!isFiniteList<Quat>(saved.localRotation, 4)) {
    throw badLocation("A location's localRotation", '[x, y, z, w], each a finite 32-bit float', saved.localRotation);
  }
  return makeLocation(scopeKey, saved.containerId, saved.localPosition, saved.localRotation);
}

function isFiniteList<List extends Vec3 | Quat>(value: unknown, length: List['length']): value is List {
  if (!Array.isArray(value) || value.length !== length) return false;
  // Spread, because `every` passes over the holes of a sparse array.
  return [...value].every((item: unknown) => typeof item === 'number' && Number.isFinite(f32(item)));
}

function badLocation(what: string, expected: string, found: unknown): SeamlineError {
  return new SeamlineError('BadLocation', `${what} must be ${expected}, but it is ${describe(found)}.`);
}

function describe(value: unknown, nested = false): string {
  if (typeof value === 'string') return JSON.stringify(value.slice(0, 40));
  if (Array.isArray(value)) {
    if (nested || value.length > 8) return `a list of ${value.length}`;
    return `[${Array.from(value, (item: unknown) => describe(item, true)).join(', ')}]`;
  }
  if (value === undefined) return 'missing';
  if (value === null) return 'null';
  if (typeof value === 'number' || typeof value === 'boolean') return String(value);
  return typeof value === 'object' ? 'an object' : `a ${typeof value}`;
}

/** A container, as any process sees it. */
export interface ContainerInfo extends Box {
  readonly id: string;
  readonly scopeKey: string;
}

/** A cell is shown with the height that it was given, though it holds its whole column. */
export function infoOf({ id, scopeKey, center, size, cell }: ContainerInfo & { readonly cell?: Box }): ContainerInfo {
  return { id, scopeKey, center, size: cell?.size ?? size };
}

export const locationIn = (container: ContainerInfo, position: Vec3, rotation: Quat): Location =>
  makeLocation(container.scopeKey, container.id, position, rotation);

/** A location never resolves to a container of another scope, even one with the right id. */
export const resolveIn = <C extends ContainerInfo>(container: C | undefined, location: Location): C | undefined =>
  container?.scopeKey === location.scopeKey ? container : undefined;
