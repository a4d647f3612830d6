import { quote, SeamlineError } from '../base/error.ts';
import { limits } from '../base/limits.ts';
import { badValue } from '../base/value.ts';
import { norm, normalise, type Quat, type Vec3 } from './vector.ts';

function areNumbers(value: unknown, length: number, bound: number): boolean {
  if (!Array.isArray(value) || value.length !== length) return false;
  for (let index = 0; index < length; index++) {
    if (typeof value[index] !== 'number' || !(Math.abs(value[index]) <= bound)) return false;
  }
  return true;
}

export function checkVector(value: unknown, what: string, bound: number = limits.coordinateMetres): Vec3 {
  if (areNumbers(value, 3, bound)) return value as Vec3;
  throw badValue(what, `[x, y, z], three finite numbers within ±${bound}`, value);
}

export const checkVelocity = (value: unknown, what: string): Vec3 =>
  checkVector(value, what, limits.speedMetresPerSecond);

export function checkSize(value: unknown, what: string): Vec3 {
  const size = checkVector(value, what);
  if (size.every((extent) => extent > 0)) return size;
  throw badValue(what, 'above 0 on every axis', value);
}

/** A rotation that is already of unit length, to f32 precision, is kept to the bit, so that saved locations return. */
export function checkRotation(value: unknown, what: string): Quat {
  const length = areNumbers(value, 4, 1e9) ? norm(value as Quat) : 0;
  if (length > 1e-9) return Math.abs(length - 1) < 1e-6 ? (value as Quat) : normalise(value as Quat);
  throw new SeamlineError(
    'BadValue',
    `${what} must be a quaternion [x, y, z, w] of finite numbers, not all 0, but it is ${quote(value)}. yaw(radians) makes one.`,
  );
}
