import { SeamlineError } from '../base/error.ts';
import { limits } from '../base/limits.ts';
import { encodedBytes } from '../base/size.ts';
import { checkFields, type Fields, seal } from '../base/value.ts';
import type { WorldModel } from './model.ts';
import { parse } from './validate.ts';

/** A login's claims, as plain data that fits the world's schema. A login that has none gets that schema's defaults. */
export function checkClaims(world: WorldModel, given: unknown): Fields {
  const value = given ?? {};
  const claims = checkFields(world.claims ? parse(world.claims, value, 'claims') : seal(value, 'claims'), 'claims');
  const bytes = encodedBytes(claims);
  if (bytes <= limits.claimsBytes) return claims;
  const message = `The claims take ${bytes} bytes, and the limit is ${limits.claimsBytes}. Keep the rest in the pawn's state.`;
  throw new SeamlineError('LimitReached', message);
}
