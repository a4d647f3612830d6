import { messageOf, SeamlineError } from '../base/error.ts';
import { checkFields, type Fields } from '../base/value.ts';
import { checkSolid, shapeFields } from './check-physics.ts';
import type { KindModel, WorldModel } from './model.ts';
import { type BodyModel, reachOf } from './physics-spec.ts';

export const isStatic = ({ body }: KindModel): boolean => body?.type === 'static';

/** How far from its middle the world's largest static body can reach; -Infinity if there are none. */
export const staticReachOf = ({ kinds }: WorldModel): number =>
  Math.max(...[...kinds.values()].filter(isStatic).map(({ body }) => reachOf(body!.solid)));

/** The body of an entity in this state. It throws if the kind's `shape` does, or gives one that is not allowed. */
export function bodyOf({ name, body }: KindModel, state: Fields): BodyModel {
  if (!body!.shape) return body!;
  const what = `${name}.body.shape(state)`;
  try {
    const solid = checkSolid(checkFields(body!.shape(state), what, shapeFields), what);
    const [size, maxSize] = [2 * reachOf(solid), 2 * reachOf(body!.solid)];
    if (size <= maxSize) return { ...body!, solid };
    throw new Error(`It is ${+size.toFixed(2)} m from corner to corner, and body.maxSize is ${maxSize}. Raise that`);
  } catch (cause) {
    throw new SeamlineError('BadValue', `This state gives ${name} no body: ${messageOf(cause)}`, { cause });
  }
}
