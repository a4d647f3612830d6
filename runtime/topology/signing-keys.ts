// The keys that sign guests' tokens. The coordinator keeps them in its table of secrets, which every host has.

import { SeamlineError } from '../base/error.ts';
import { checkFields, checkNumber } from '../base/value.ts';

export const dayMs = 86_400_000;
const guestTokenDays = 365;
/** Each login gives a fresh token, so only a guest who stays away this long loses their pawn. */
export const guestTokenMs = guestTokenDays * dayMs;
/** Run time, in which tokens and keys run out, advances in steps of this size. */
export const runTimeStepMs = 600_000;
const maxFormerKeys = 400;

export interface SigningKey {
  /** How many rotations came before it. */
  readonly number: number;
  readonly secret: string;
}

export interface SigningKeys {
  readonly current: SigningKey;
  /** Each is honoured until that run time. */
  readonly former: readonly (SigningKey & { readonly until: number })[];
}

export function readKeys(secrets: { get(name: string): string | undefined }): SigningKeys {
  const { number = 0, former = [] } = JSON.parse(secrets.get('rotation') ?? '{}') as Partial<SigningKey & SigningKeys>;
  return { current: { number, secret: secrets.get('signingKey')! }, former };
}

export function writeKeys(secrets: { set(name: string, value: string): void }, { current, former }: SigningKeys): void {
  secrets.set('signingKey', current.secret);
  secrets.set('rotation', JSON.stringify({ number: current.number, former }));
}

/** The keys after `sys.rotateKey`. It can shorten the life of earlier keys, and never lengthens it. */
export function rotated(keys: SigningKeys, payload: unknown, entropy: () => string, now: number): SigningKeys {
  const { honourDays = guestTokenDays } = checkFields(payload ?? {}, 'The payload', ['honourDays']);
  const latest = now + checkNumber(honourDays, 'honourDays', 0, guestTokenDays) * dayMs;
  const former = [...keys.former, { ...keys.current, until: latest }]
    .map((key) => ({ ...key, until: Math.min(key.until, latest) }))
    .filter(({ until }) => until > now);
  if (former.length > maxFormerKeys) {
    const message = `${maxFormerKeys} earlier keys are still honoured. Wait until one has run out, or revoke them with honourDays: 0.`;
    throw new SeamlineError('LimitReached', message);
  }
  return { current: { number: keys.current.number + 1, secret: entropy() + entropy() }, former };
}
