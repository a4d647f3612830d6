import type { ActorKey } from '../../runtime/base/actor-key.ts';
import { addTo } from '../../runtime/base/sets.ts';

/**
 * Which of this host's actors have lately sent mail to each actor. Unacknowledged mail is sent again every two seconds,
 * so these include all that wait for it.
 */
export class RecentSenders {
  #current = new Map<ActorKey, Set<ActorKey>>();
  #previous = new Map<ActorKey, Set<ActorKey>>();

  add(to: ActorKey, from: ActorKey): void {
    addTo(this.#current, to, from);
  }

  to(key: ActorKey): Set<ActorKey> {
    return new Set([...(this.#previous.get(key) ?? []), ...(this.#current.get(key) ?? [])]);
  }

  /** Forgets those that have sent nothing since the last sweep. */
  sweep(): void {
    this.#previous = this.#current;
    this.#current = new Map();
  }
}
