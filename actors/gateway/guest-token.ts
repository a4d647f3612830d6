import { createHmac, timingSafeEqual } from 'node:crypto';

/** Each login gives a fresh token, so only a guest who stays away this long loses their pawn. */
export const guestTokenDays = 365;

const sign = (key: string, claim: string): Buffer => createHmac('sha256', key).update(claim).digest();

/** `<identity>.<expiry>.<signature>`. Signed in step with the caller, which keeps a test mesh deterministic. */
export function issueGuestToken(key: string, identity: string, nowMs: number): string {
  const claim = `${Buffer.from(identity).toString('base64url')}.${Math.floor(nowMs / 1000) + guestTokenDays * 86_400}`;
  return `${claim}.${sign(key, claim).toString('base64url')}`;
}

export function readGuestToken(key: string, token: string, nowMs: number): { identity: string } | { fault: string } {
  const [name = '', expiry = '', signature = '', ...rest] = token.split('.');
  const given = Buffer.from(signature);
  const expected = Buffer.from(sign(key, `${name}.${expiry}`).toString('base64url'));
  if (rest.length > 0 || given.length !== expected.length || !timingSafeEqual(given, expected)) {
    return {
      fault:
        'The token was not issued by this world. Leave it out to play as a new guest, or give the game an authenticate rule.',
    };
  }
  if (Number(expiry) * 1000 < nowMs)
    return { fault: 'The guest token has expired. Leave it out to play as a new guest.' };
  return { identity: Buffer.from(name, 'base64url').toString() };
}
