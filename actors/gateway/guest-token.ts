import { createHmac, timingSafeEqual } from 'node:crypto';
import { guestTokenMs, runTimeStepMs, type SigningKey, type SigningKeys } from '../../runtime/topology/signing-keys.ts';

/** By then every gateway has heard of a new key. Another gateway may be a step ahead. */
const newKeyMs = 2 * runTimeStepMs;

/** The first key's tokens do not name it. */
function sign({ number, secret }: SigningKey, claim: string): string {
  const signature = createHmac('sha256', secret).update(claim).digest('base64url');
  return number === 0 ? `${claim}.${signature}` : `${claim}.${signature}.${number}`;
}

/** `<identity>.<expiry>.<signature>.<key>`. Signed in step with the caller, which keeps a test mesh deterministic. */
export function issueGuestToken({ current }: SigningKeys, identity: string, nowMs: number): string {
  return sign(current, `${Buffer.from(identity).toString('base64url')}.${Math.floor((nowMs + guestTokenMs) / 1000)}`);
}

export function readGuestToken(
  { current, former }: SigningKeys,
  token: string,
  nowMs: number,
): { identity: string } | { fault: string; reason?: 'Busy' } {
  const [name = '', expiry = '', , keyName = '0'] = token.split('.');
  const [number, expiresAt] = [Number(keyName), Number(expiry) * 1000];
  // A page that was refused would forget its token, and the guest with it.
  if (number > current.number && Math.abs(expiresAt - guestTokenMs - nowMs) < newKeyMs)
    return { reason: 'Busy', fault: 'This gateway has yet to hear of the key that signed the token.' };
  const key = [current, ...former.filter(({ until }) => until > nowMs)].find((each) => each.number === number);
  if (!key && number < current.number)
    return { fault: 'The key that signed the guest token has been revoked. Leave it out to play as a new guest.' };
  const [given, expected] = [Buffer.from(token), Buffer.from(sign(key ?? current, `${name}.${expiry}`))];
  if (given.length !== expected.length || !timingSafeEqual(given, expected)) {
    return {
      fault:
        'The token was not issued by this world. Leave it out to play as a new guest, or give the game an authenticate rule.',
    };
  }
  if (expiresAt < nowMs) return { fault: 'The guest token has expired. Leave it out to play as a new guest.' };
  return { identity: Buffer.from(name, 'base64url').toString() };
}
