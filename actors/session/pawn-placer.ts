import type { Landing, SessionState } from '../../runtime/session/session-state.ts';
import type { HostContext } from '../shared/host-context.ts';
import type { SubscriptionSet } from '../shared/stream-subscriptions.ts';

type Context = Pick<HostContext, 'replicas' | 'subscriptions' | 'placement'>;

/** A pawn whose container does not come up in this time goes to the game's starting point. */
const landingMs = 15_000;

/** Sends a pawn from its session into the world, once the container that it goes to is heard running. */
export class PawnPlacer {
  readonly #subscriptions: SubscriptionSet;
  #landing: (Landing & { readonly since: number }) | undefined;

  constructor(private readonly context: Context) {
    this.#subscriptions = context.subscriptions.list('run');
  }

  /** Returns whether the pawn has gone. Until then, its container is kept loaded. */
  place(state: Pick<SessionState, 'landing' | 'dispatch'>, now: number): boolean {
    const { subscriptions, replicas, placement } = this.context;
    const isOverdue = this.#landing !== undefined && now - this.#landing.since > landingMs;
    if (!this.#landing || isOverdue || placement.isDiscarded(this.#landing.place.scopeKey)) {
      const landing = state.landing(!isOverdue);
      if (!landing) return false;
      this.#landing = { ...landing, since: now };
    }
    const { key } = this.#landing.place;
    this.#subscriptions.set(new Map([[key, true]]));
    if (!subscriptions.isHeard(key) || replicas.streams.get(key)!.refusing) return false;
    state.dispatch(this.#landing);
    this.cancel();
    return true;
  }

  cancel(): void {
    this.#landing = undefined;
    this.#subscriptions.clear();
  }
}
