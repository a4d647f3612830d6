import { normalise, type Quat, type Vec3 } from '../math/vector.ts';

export const unitsPerMetre = 8192;
const rotationUnits = 1024;
/** 3.9 mm on each axis, so a replica is within 7 mm of its entity at every tick that it is current for. */
const toleranceUnits = 32;

/**
 * Dead reckoning: an entity's straight line from `tick` on, in whole units local to its container. Whoever holds a track
 * knows the pose at every later tick, so nothing is sent until the entity strays from it. A host copies each new track
 * into the entity's first, since objects that lived for seconds would all reach the collector's old generation.
 */
export class Track {
  tick = 0;
  x = 0;
  y = 0;
  z = 0;
  /** Per tick. */
  dx = 0;
  dy = 0;
  dz = 0;
  rx = 0;
  ry = 0;
  rz = 0;
  rw = rotationUnits;
  /** The pose unrounded, on a spawn, a teleport and at rest. */
  exact: { readonly position: Vec3; readonly rotation: Quat } | undefined = undefined;

  get isStill(): boolean {
    return this.dx === 0 && this.dy === 0 && this.dz === 0;
  }

  get isResting(): boolean {
    return this.exact !== undefined && this.isStill;
  }

  get rotation(): Quat {
    return this.exact?.rotation ?? normalise([this.rx, this.ry, this.rz, this.rw]);
  }

  positionAt(tick: number): Vec3 {
    const start = this.exact?.position;
    const x = start ? start[0] : this.x / unitsPerMetre;
    const y = start ? start[1] : this.y / unitsPerMetre;
    const z = start ? start[2] : this.z / unitsPerMetre;
    const steps = (tick - this.tick) / unitsPerMetre;
    return [x + this.dx * steps, y + this.dy * steps, z + this.dz * steps];
  }

  velocity(tickRate: number): Vec3 {
    const scale = tickRate / unitsPerMetre;
    return [this.dx * scale, this.dy * scale, this.dz * scale];
  }

  /** Sets the pose, exactly and rounded. For a track that is still being made. */
  pin(position: Vec3, rotation: Quat): this {
    this.exact = { position, rotation };
    this.x = round(position[0] * unitsPerMetre);
    this.y = round(position[1] * unitsPerMetre);
    this.z = round(position[2] * unitsPerMetre);
    this.rx = round(rotation[0] * rotationUnits);
    this.ry = round(rotation[1] * rotationUnits);
    this.rz = round(rotation[2] * rotationUnits);
    this.rw = round(rotation[3] * rotationUnits);
    return this;
  }
}

export function copyTrack(from: Track, to = new Track()): Track {
  to.tick = from.tick;
  to.x = from.x;
  to.y = from.y;
  to.z = from.z;
  to.dx = from.dx;
  to.dy = from.dy;
  to.dz = from.dz;
  to.rx = from.rx;
  to.ry = from.ry;
  to.rz = from.rz;
  to.rw = from.rw;
  to.exact = from.exact;
  return to;
}

export const sameTrack = (a: Track, b: Track): boolean =>
  a.tick === b.tick &&
  a.x === b.x &&
  a.y === b.y &&
  a.z === b.z &&
  a.dx === b.dx &&
  a.dy === b.dy &&
  a.dz === b.dz &&
  a.rx === b.rx &&
  a.ry === b.ry &&
  a.rz === b.rz &&
  a.rw === b.rw &&
  a.exact === b.exact;

/** Stands where the track is at `tick`. */
export function haltedAt(track: Track, tick: number): Track {
  if (track.isStill) return track;
  const halted = copyTrack(track);
  const steps = Math.max(0, tick - track.tick);
  halted.tick += steps;
  halted.x += track.dx * steps;
  halted.y += track.dy * steps;
  halted.z += track.dz * steps;
  halted.dx = halted.dy = halted.dz = 0;
  halted.exact = undefined;
  return halted;
}

/** Unlike Math.round it never gives -0, which would make V8 box every track's fields. */
const round = (value: number): number => Math.floor(value + 0.5);

/** What a track is written against when its reader holds none. */
export const noTrack = new Track();

/** Where a track leads if its step changed in the last tick, as it does for anything that steers. */
export const expected = (start: number, oldStep: number, newStep: number, ticks: number): number =>
  start + oldStep * (ticks - 1) + newStep;

/** The track of the pose at `at`. */
export function startTrack(poses: Float64Array, at: number, tick: number, dt: number, exact: boolean): Track {
  const { fround } = Math;
  const rotation: Quat = [fround(poses[at + 6]), fround(poses[at + 7]), fround(poses[at + 8]), fround(poses[at + 9])];
  const track = new Track().pin([poses[at], poses[at + 1], poses[at + 2]], rotation);
  if (!exact) track.exact = undefined;
  track.tick = tick;
  track.dx = round(poses[at + 3] * dt * unitsPerMetre);
  track.dy = round(poses[at + 4] * dt * unitsPerMetre);
  track.dz = round(poses[at + 5] * dt * unitsPerMetre);
  return track;
}

/** Leaves out a correction too small to matter, which saves its byte. */
const settle = (guess: number, actual: number): number =>
  Math.abs(actual - guess) <= toleranceUnits / 2 ? guess : round(actual);

/** `track` if the pose at `at` is still on it, or else the next track. This is on the hot path. */
export function follow(track: Track, poses: Float64Array, at: number, tick: number, dt: number): Track {
  const ticks = tick - track.tick;
  const perTick = dt * unitsPerMetre;
  const x = poses[at] * unitsPerMetre;
  const y = poses[at + 1] * unitsPerMetre;
  const z = poses[at + 2] * unitsPerMetre;
  const dx = round(poses[at + 3] * perTick);
  const dy = round(poses[at + 4] * perTick);
  const dz = round(poses[at + 5] * perTick);
  const rx = round(Math.fround(poses[at + 6]) * rotationUnits);
  const ry = round(Math.fround(poses[at + 7]) * rotationUnits);
  const rz = round(Math.fround(poses[at + 8]) * rotationUnits);
  const rw = round(Math.fround(poses[at + 9]) * rotationUnits);
  if (
    dx === track.dx &&
    dy === track.dy &&
    dz === track.dz &&
    rx === track.rx &&
    ry === track.ry &&
    rz === track.rz &&
    rw === track.rw &&
    Math.abs(track.x + dx * ticks - x) <= toleranceUnits &&
    Math.abs(track.y + dy * ticks - y) <= toleranceUnits &&
    Math.abs(track.z + dz * ticks - z) <= toleranceUnits
  ) {
    return track;
  }
  const next = new Track();
  next.tick = tick;
  next.x = settle(expected(track.x, track.dx, dx, ticks), x);
  next.y = settle(expected(track.y, track.dy, dy, ticks), y);
  next.z = settle(expected(track.z, track.dz, dz, ticks), z);
  next.dx = dx;
  next.dy = dy;
  next.dz = dz;
  next.rx = rx;
  next.ry = ry;
  next.rz = rz;
  next.rw = rw;
  return next;
}

function leeway(poses: Float64Array, at: number, tracked: number, step: number, dt: number): number {
  const error = poses[at] * unitsPerMetre - tracked;
  const errorPerTick = poses[at + 3] * dt * unitsPerMetre - step;
  return (toleranceUnits - Math.sign(errorPerTick) * error) / Math.abs(errorPerTick);
}

/** The first tick at which the rounding of the track's step could have carried it out of tolerance. */
export function strayingTick(track: Track, poses: Float64Array, at: number, tick: number, dt: number): number {
  const ticks = tick - track.tick;
  const least = Math.min(
    leeway(poses, at, track.x + track.dx * ticks, track.dx, dt),
    leeway(poses, at + 1, track.y + track.dy * ticks, track.dy, dt),
    leeway(poses, at + 2, track.z + track.dz * ticks, track.dz, dt),
  );
  return tick + Math.max(1, Math.min(1000, Math.floor(least) + 1));
}

/** How long a track is trusted with no word from whoever simulates its entity. */
export const coastSeconds = 0.25;

/** Where that trust ends, even for a host that was paused and finds out much later. */
export const haltTick = (heardAtTick: number, tickRate: number): number =>
  heardAtTick + Math.floor(coastSeconds * tickRate) + 1;
