import { createHmac, timingSafeEqual } from 'node:crypto';

/** A ticket is renewed well within this, so one that is kept gets nobody ahead later. */
export const ticketMs = 60_000;

const signed = (key: string, client: string, claim: string): string =>
  `${claim}:${createHmac('sha256', key).update(`queue ${claim} ${client}`).digest('base64url')}`;

/** Proves to any gateway since when this client has been waiting. */
export const issueTicket = (key: string, client: string, since: number, now: number): string =>
  signed(key, client, `${since}:${Math.round(now + ticketMs)}`);

/** Gives that time, or nothing if the ticket is not good. */
export function readTicket(key: string, client: string, ticket: string, now: number): number | undefined {
  const [since, expiry] = ticket.split(':');
  const [given, expected] = [Buffer.from(ticket), Buffer.from(signed(key, client, `${since}:${expiry}`))];
  const isGood = given.length === expected.length && timingSafeEqual(given, expected) && Number(expiry) > now;
  return isGood ? Number(since) : undefined;
}
