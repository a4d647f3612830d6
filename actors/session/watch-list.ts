import { idsIn, type Sight } from '../../runtime/entity/sight.ts';
import type { Tracker } from './tracker.ts';

/** One client's share of the entities that its gateway tracks. */
export class WatchList {
  sight: Sight | undefined;
  ids: ReadonlySet<string> = new Set();

  constructor(private readonly tracker: Tracker) {}

  /** Whether each of them is here, or is not to be found. */
  get isSettled(): boolean {
    return [...this.ids].every((id) => this.tracker.isSettled(id));
  }

  /** Those that have despawned, if any have. */
  get gone(): string[] | undefined {
    const gone = [...this.ids].filter((id) => this.tracker.isGone(id));
    return gone.length > 0 ? gone : undefined;
  }

  /** Returns whether it is another than before. */
  set(sight: Sight | undefined): boolean {
    if (sight === this.sight) return false;
    const ids = new Set(idsIn(sight ?? {}));
    for (const id of ids) this.tracker.add(id);
    for (const id of this.ids) this.tracker.remove(id);
    this.sight = sight;
    this.ids = ids;
    return true;
  }
}
