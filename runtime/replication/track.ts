import { normalise, type Quat, type Vec3 } from '../math/vector.ts';

export const unitsPerMetre = 8192;
export const rotationUnits = 1024;
/**
 * A rate is the tangent of a quarter of the angle turned in a tick, in these units. Unlike an angle, that gives a
 * rotation by arithmetic alone, which comes out the same to the last bit in every engine and language.
 */
export const rateUnits = 2 ** 17;

/**
 * Dead reckoning: an entity's line or arc from `tick` on, in whole units local to its container. Whoever holds a track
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
  /** The rates at which the step, and the rotation, turn about the vertical. */
  turn = 0;
  spin = 0;
  /** The pose unrounded, on a spawn, a teleport and at rest. Such a track is straight. */
  exact: { readonly position: Vec3; readonly rotation: Quat } | undefined = undefined;

  get isStill(): boolean {
    return this.dx === 0 && this.dy === 0 && this.dz === 0 && this.spin === 0;
  }

  get isCurved(): boolean {
    return this.turn !== 0 || this.spin !== 0;
  }

  get isResting(): boolean {
    return this.exact !== undefined && this.isStill;
  }

  /** A straight track with the pose and the velocity that this one has at `tick`. */
  at(tick: number): Track {
    return this.isCurved ? advance(this, tick, new Track()) : this;
  }

  /** At its start, as `velocity` is. */
  get rotation(): Quat {
    return this.exact?.rotation ?? normalise([this.rx, this.ry, this.rz, this.rw]);
  }

  positionAt(tick: number): Vec3 {
    if (this.turn !== 0) return tangentAt(this, Math.ceil(tick)).positionAt(tick);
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
  to.turn = from.turn;
  to.spin = from.spin;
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
  a.turn === b.turn &&
  a.spin === b.spin &&
  a.exact === b.exact;

/** Stands where the track is at `tick`. */
export function haltedAt(track: Track, tick: number): Track {
  if (track.isStill) return track;
  const halted = advance(track, Math.max(tick, track.tick), new Track());
  halted.dx = halted.dy = halted.dz = 0;
  return halted;
}

/** Unlike Math.round it never gives -0, which would make V8 box every track's fields. */
export const round = (value: number): number => Math.floor(value + 0.5);

/** Ticks are doubles, and so would their difference be, with the same effect. */
const ticksBetween = (earlier: number, later: number): number => (later - earlier) | 0;

/** What a track is written against when its reader holds none. */
export const noTrack = new Track();

const scratch = new Track();
/** The cosine and the sine that `turnBy` last worked out. */
const rotor = new Float64Array(2);

/** Turns by half of a rate's angle, `count` times, by repeated squaring. */
function turnBy(rate: number, count: number): void {
  const tangent = rate / rateUnits;
  let c = (1 - tangent * tangent) / (1 + tangent * tangent);
  let s = (2 * tangent) / (1 + tangent * tangent);
  let cosine = 1;
  let sine = 0;
  for (let rest = count | 0; rest > 0; rest >>= 1) {
    if (rest & 1) {
      const turned = cosine * c - sine * s;
      sine = cosine * s + sine * c;
      cosine = turned;
    }
    const squared = c * c - s * s;
    s = 2 * c * s;
    c = squared;
  }
  rotor[0] = cosine;
  rotor[1] = sine;
}

/** Moves a track on by some ticks, as if it had these rates. The result is straight, and `to` may be `from`. */
function moveOn(from: Track, ticks: number, turn: number, spin: number, to: Track): Track {
  const { x, z, dx, dz, rx, ry, rz, rw } = from;
  to.y = round(from.y + from.dy * ticks);
  to.dy = from.dy;
  if (turn === 0 || ticks <= 0) {
    to.x = round(x + dx * ticks);
    to.z = round(z + dz * ticks);
    to.dx = dx;
    to.dz = dz;
  } else {
    turnBy(turn, 2 * ticks);
    const turnedX = dx * rotor[0] + dz * rotor[1];
    const turnedZ = dz * rotor[0] - dx * rotor[1];
    // The steps are a geometric series, and this is its sum.
    const tangent = turn / rateUnits;
    const radius = (1 - tangent * tangent) / (4 * tangent);
    to.x = x + round((turnedX - dx) / 2 - (turnedZ - dz) * radius);
    to.z = z + round((turnedZ - dz) / 2 + (turnedX - dx) * radius);
    to.dx = round(turnedX);
    to.dz = round(turnedZ);
  }
  if (spin === 0 || ticks <= 0) {
    to.rx = rx;
    to.ry = ry;
    to.rz = rz;
    to.rw = rw;
  } else {
    turnBy(spin, ticks);
    to.rx = round(rx * rotor[0] + rz * rotor[1]);
    to.ry = round(ry * rotor[0] + rw * rotor[1]);
    to.rz = round(rz * rotor[0] - rx * rotor[1]);
    to.rw = round(rw * rotor[0] - ry * rotor[1]);
  }
  to.turn = to.spin = 0;
  to.exact = undefined;
  return to;
}

/** Makes `to` the straight, rounded track that starts where `track` is at a whole tick. */
export function advance(track: Track, tick: number, to: Track): Track {
  moveOn(track, ticksBetween(track.tick, tick), track.turn, track.spin, to).tick = tick;
  return to;
}

/** As `advance`, for those who need no rotation. Valid until the next call. */
export function tangentAt(track: Track, tick: number): Track {
  moveOn(track, ticksBetween(track.tick, tick), track.turn, 0, scratch).tick = tick;
  return scratch;
}

/**
 * Makes `to` what a reader who holds `from` expects of a track with this start and these rates: that the change came
 * in the last tick, as it does for anything that steers. Its position lacks that tick's step, which is still to be told.
 */
export function expectAfter(from: Track, tick: number, turn: number, spin: number, to: Track): Track {
  const { x, y, z } = moveOn(from, from === noTrack ? 0 : ticksBetween(from.tick, tick) - 1, from.turn, from.spin, to);
  if (turn !== 0 || spin !== 0) moveOn(to, 1, turn, spin, to);
  to.tick = tick;
  to.x = x;
  to.y = y;
  to.z = z;
  to.turn = turn;
  to.spin = spin;
  return to;
}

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

/** How long a track is trusted with no word from whoever simulates its entity. */
export const coastSeconds = 0.25;

/** Where that trust ends, even for a host that was paused and finds out much later. */
export const haltTick = (heardAtTick: number, tickRate: number): number =>
  heardAtTick + Math.floor(coastSeconds * tickRate) + 1;
