export type Vec3 = readonly [x: number, y: number, z: number];
export type Quat = readonly [x: number, y: number, z: number, w: number];

export const zero: Vec3 = Object.freeze([0, 0, 0] as const);
export const identity: Quat = Object.freeze([0, 0, 0, 1] as const);

export const vectorOf = (part: (axis: 0 | 1 | 2) => number): Vec3 => [part(0), part(1), part(2)];

export const add = (a: Vec3, b: Vec3): Vec3 => [a[0] + b[0], a[1] + b[1], a[2] + b[2]];
export const subtract = (a: Vec3, b: Vec3): Vec3 => [a[0] - b[0], a[1] - b[1], a[2] - b[2]];
export const scale = (a: Vec3, by: number): Vec3 => [a[0] * by, a[1] * by, a[2] * by];
export const dot = (a: Vec3, b: Vec3): number => a[0] * b[0] + a[1] * b[1] + a[2] * b[2];
export const lerp = (a: Vec3, b: Vec3, t: number): Vec3 => add(a, scale(subtract(b, a), t));

/** For every body on every tick, where `Math.hypot` is too slow. */
export const lengthOf = (vector: Vec3): number => Math.sqrt(dot(vector, vector));
export const distance = (a: Vec3, b: Vec3): number => lengthOf(subtract(a, b));

export const inverse = (q: Quat): Quat => [-q[0], -q[1], -q[2], q[3]];

/** The rotation `b`, then `a`. */
export const multiply = (a: Quat, b: Quat): Quat => [
  a[3] * b[0] + a[0] * b[3] + a[1] * b[2] - a[2] * b[1],
  a[3] * b[1] - a[0] * b[2] + a[1] * b[3] + a[2] * b[0],
  a[3] * b[2] + a[0] * b[1] - a[1] * b[0] + a[2] * b[3],
  a[3] * b[3] - a[0] * b[0] - a[1] * b[1] - a[2] * b[2],
];

export function rotate(q: Quat, v: Vec3): Vec3 {
  const x = 2 * (q[1] * v[2] - q[2] * v[1]);
  const y = 2 * (q[2] * v[0] - q[0] * v[2]);
  const z = 2 * (q[0] * v[1] - q[1] * v[0]);
  return [
    v[0] + q[3] * x + q[1] * z - q[2] * y,
    v[1] + q[3] * y + q[2] * x - q[0] * z,
    v[2] + q[3] * z + q[0] * y - q[1] * x,
  ];
}

export const norm = (q: Quat): number => Math.sqrt(q[0] * q[0] + q[1] * q[1] + q[2] * q[2] + q[3] * q[3]);

export function normalise(q: Quat): Quat {
  const length = norm(q);
  return [q[0] / length, q[1] / length, q[2] / length, q[3] / length];
}

/** Interpolates the short way round. */
export function blend(a: Quat, b: Quat, t: number): Quat {
  const weight = a[0] * b[0] + a[1] * b[1] + a[2] * b[2] + a[3] * b[3] < 0 ? -t : t;
  const mix = (axis: number): number => a[axis] * (1 - t) + b[axis] * weight;
  return normalise([mix(0), mix(1), mix(2), mix(3)]);
}

/** A turn about +y. `yaw(Math.atan2(x, z))` faces along `[x, 0, z]`. */
export const yaw = (radians: number): Quat => [0, Math.sin(radians / 2), 0, Math.cos(radians / 2)];
