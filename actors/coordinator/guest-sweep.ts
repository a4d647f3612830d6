import { type ActorKey, isActorKey, isSessionKey } from '../../runtime/base/actor-key.ts';
import { SeamlineError } from '../../runtime/base/error.ts';
import type { Account } from '../../runtime/session/session-state.ts';
import { dayMs, guestTokenMs } from '../../runtime/topology/signing-keys.ts';
import type { HostContext } from '../shared/host-context.ts';
import { JournalWalk, type WalkContext, type WalkOwner } from '../shared/journal-walk.ts';
import type { RunTime } from './run-time.ts';

export type SweepContext = WalkContext & Pick<HostContext, 'game' | 'journals'>;

/** As a gateway names a guest. */
const guestName = /^guest-[0-9a-f]{20}$/;

/**
 * Finds the guests whose tokens have expired, by reading the sessions' journals. It first runs a token's life after it
 * was first started, so every token that an earlier release issued, and did not record, has expired by then.
 */
export class GuestSweep {
  readonly #walk: JournalWalk;

  constructor(
    private readonly context: SweepContext,
    private readonly leader: WalkOwner & { readonly runTime: RunTime },
    private readonly expire: (key: ActorKey) => void,
  ) {
    this.#walk = new JournalWalk(context, leader, {
      table: 'sweeps',
      name: 'guests',
      what: 'expired guests',
      now: () => leader.runTime.now,
      wants: (name) => isActorKey(name) && isSessionKey(name),
      look: (key) => this.#look(key),
      next: ({ began, earliest }) => Math.max(began + dayMs, Math.min(earliest, began + guestTokenMs)),
    });
  }

  step(): void {
    const { game } = this.context;
    // A game's own `authenticate` may give any guest's identity to a player, on any day.
    if (game.authenticate || !game.world.pawn) return this.#walk.cancel();
    this.#walk.plan(this.leader.runTime.now + guestTokenMs);
    this.#walk.step();
  }

  stop(): void {
    this.#walk.stop();
  }

  /** Gives when the session's guest expires. One whose hook fails is thus found again by the next pass. */
  async #look(key: ActorKey): Promise<number> {
    const image = await this.context.journals
      .open(key)
      .read()
      // A damaged journal is reported when its player comes, and must not stop the search.
      .catch((error: unknown) => (error instanceof SeamlineError ? undefined : Promise.reject(error as Error)));
    const account = image?.get('meta')?.get('account') as Account | undefined;
    if (!account) return Infinity;
    const { guestUntil = guestName.test(account.identity) ? 0 : null } = account;
    if (guestUntil === null) return Infinity;
    if (guestUntil <= this.leader.runTime.now) this.leader.apply(() => this.expire(key));
    return guestUntil;
  }
}
