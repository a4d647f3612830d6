import type { ActorKey } from '../../runtime/base/actor-key.ts';
import type { Bus } from '../../transport/bus/bus.ts';
import { subjects } from '../../transport/bus/subjects.ts';

/** Longer than the gap between two resends of mail. */
const lifeSweeps = 3;

const notice = new Uint8Array(1);

/** News that an actor has started, which goes only to the hosts that have lately sent to it or watched it. */
export class StartNotices {
  readonly #watched = new Map<ActorKey, { readonly stop: () => void; sweeps: number }>();

  constructor(
    private readonly bus: Bus,
    private readonly heard: (key: ActorKey) => void,
  ) {}

  announce(key: ActorKey): void {
    this.bus.publish(subjects.up(key), notice);
  }

  /** Call it before sending to the actor. Then either that arrives, or this host hears when the actor starts. */
  watch(key: ActorKey): void {
    const known = this.#watched.get(key);
    if (known) known.sweeps = 0;
    else this.#watched.set(key, { stop: this.bus.subscribe(subjects.up(key), () => this.heard(key)), sweeps: 0 });
  }

  /** Call it once a second. */
  sweep(): void {
    for (const [key, watch] of this.#watched) {
      if (++watch.sweeps <= lifeSweeps) continue;
      watch.stop();
      this.#watched.delete(key);
    }
  }

  stop(): void {
    for (const { stop } of this.#watched.values()) stop();
    this.#watched.clear();
  }
}
