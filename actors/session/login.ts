import type { Fields } from '../../runtime/base/value.ts';
import type { Hello } from '../../transport/wire/play-protocol.ts';
import type { PlayerConnection } from './player-connection.ts';

/** When a client began to log in. Of two clients of one player, the one that began later gets the pawn. */
export interface Start {
  readonly client: string;
  /** In mesh time. */
  readonly began: number;
  readonly turn?: Hello['turn'];
}

export interface Login extends Start {
  readonly connection: PlayerConnection;
  readonly identity: string;
  readonly claims: Fields;
  readonly resume: boolean;
  readonly confirmed: number;
  /** For a guest: the token to come back with. */
  readonly token?: string;
  /** When that expires, in run time. */
  readonly tokenUntil?: number;
}

/** The least by which one start follows another. */
export const instantMs = 0.001;

/** Whether `login` must leave the session to `other`. */
export function isOutdated(login: Login, other: Start, now: number): boolean {
  if (login.client === other.client) return false;
  if (login.turn && login.turn[0] === other.turn?.[0]) return login.turn[1] < other.turn[1];
  // A start in the future was timed by a clock that was ahead, and must not lock the player out until then.
  return login.resume ? login.began <= other.began : login.began < other.began && other.began <= now + 1;
}

/** What is kept of a login that takes the session. Starts rise even if the clock is set back. */
export function startAfter({ client, began, turn }: Login, last: Start | undefined): Start {
  const least = last ? last.began + (last.client === client ? 0 : instantMs) : 0;
  return { client, began: Math.max(began, least), turn };
}
