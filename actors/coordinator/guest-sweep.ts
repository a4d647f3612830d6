import { type ActorKey, isActorKey, isSessionKey } from '../../runtime/base/actor-key.ts';
import { messageOf, SeamlineError } from '../../runtime/base/error.ts';
import type { Ledger, Table } from '../../runtime/durable/ledger.ts';
import type { Account } from '../../runtime/session/session-state.ts';
import { dayMs, guestTokenMs } from '../../runtime/topology/signing-keys.ts';
import type { HostContext } from '../shared/host-context.ts';

export type SweepContext = Pick<HostContext, 'game' | 'time' | 'store' | 'journals' | 'report'>;

interface Progress {
  /** No guest's token expires before this mesh time. */
  readonly dueAt: number;
  /** During a pass: when it began, the page that it has reached, and the earliest expiry that it has seen. */
  readonly pass?: { readonly began: number; readonly cursor?: string; readonly earliest: number };
}

/** With five rounds a second. */
const sessionsPerRound = 16;
const retryMs = 60_000;
/** As a gateway names a guest. */
const guestName = /^guest-[0-9a-f]{20}$/;

/**
 * Finds the guests whose tokens have expired, by reading the sessions' journals a few at a time. It first runs a token's
 * life after it was first started, so every token that an earlier release issued, and did not record, has expired by then.
 */
export class GuestSweep {
  readonly #progress: Table<'guests', Progress>;
  #page: { readonly keys: ActorKey[]; readonly next: string | undefined; earliest: number } | undefined;
  #isReading = false;
  #isStopped = false;
  #retryAt = 0;

  constructor(
    private readonly context: SweepContext,
    private readonly leader: { readonly ledger: Ledger; apply(work: () => void): void },
    private readonly expire: (key: ActorKey) => void,
  ) {
    this.#progress = leader.ledger.table('sweeps');
  }

  step(): void {
    const { game, time, report } = this.context;
    const now = time.now();
    // A game's own `authenticate` may give any guest's identity to a player, on any day.
    if (game.authenticate || !game.world.pawn) return this.#progress.delete('guests');
    const progress = this.#progress.get('guests');
    if (!progress) return this.#progress.set('guests', { dueAt: now + guestTokenMs });
    if (this.#isReading || now < Math.max(progress.dueAt, this.#retryAt)) return;
    this.#isReading = true;
    this.#read(progress.dueAt, progress.pass ?? { began: now, earliest: now + guestTokenMs })
      .catch((error: unknown) => {
        if (this.#isStopped) return;
        report('warn', 'mesh', `The search for expired guests failed, and will begin again: ${messageOf(error)}`);
        this.#retryAt = time.now() + retryMs;
        this.#page = undefined;
        this.#save({ dueAt: progress.dueAt });
      })
      .finally(() => (this.#isReading = false));
  }

  stop(): void {
    this.#isStopped = true;
  }

  async #read(dueAt: number, pass: NonNullable<Progress['pass']>): Promise<void> {
    if (!this.#page) {
      this.#save({ dueAt, pass });
      const { names, next } = await this.context.store.list(pass.cursor);
      this.#page = {
        keys: names.filter((name) => isActorKey(name) && isSessionKey(name)),
        next,
        earliest: pass.earliest,
      };
    }
    const page = this.#page;
    page.earliest = Math.min(
      page.earliest,
      ...(await Promise.all(page.keys.splice(-sessionsPerRound).map((key) => this.#look(key)))),
    );
    if (page.keys.length > 0) return;
    this.#page = undefined;
    const { next: cursor, earliest } = page;
    this.#save(
      cursor === undefined
        ? { dueAt: Math.max(earliest, pass.began + dayMs) }
        : { dueAt, pass: { ...pass, cursor, earliest } },
    );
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
    if (guestUntil <= this.context.time.now()) this.leader.apply(() => this.expire(key));
    return guestUntil;
  }

  #save(progress: Progress): void {
    this.leader.apply(() => this.#progress.set('guests', progress));
  }
}
