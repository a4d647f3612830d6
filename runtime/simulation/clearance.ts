import type { Uses } from './parts.ts';
import type { System } from './system.ts';

type Deps = Uses<'entities' | 'channel' | 'router' | 'meta'> & {
  /** Evicts the pawns among them, and despawns the rest. */
  readonly dismiss: () => void;
};

/** Winds up a container whose instance is discarded, until nothing needs its journal. */
export class Clearance implements System {
  #hasDisowned = false;

  constructor(private readonly deps: Deps) {}

  get isDiscarded(): boolean {
    const { placement, place } = this.deps;
    return place.scopeKey !== '' && placement.isDiscarded(place.scopeKey);
  }

  get isDone(): boolean {
    const { entities, router, channel } = this.deps;
    return this.isDiscarded && entities.byId.size === 0 && router.isEmpty && channel.isParted;
  }

  get hasChores(): boolean {
    return this.isDiscarded && !this.isDone;
  }

  /** Call it before anything is written. An earlier life's journal may have been removed, with all that it knew. */
  begin(): void {
    const { placement, place, meta, entities, channel, router, clock } = this.deps;
    const life = placement.lifeOf(place.scopeKey);
    if (life <= ((meta.get('life') as number | undefined) ?? 0)) return;
    const isBlank = entities.byId.size === 0 && router.isEmpty && channel.isParted;
    if (!isBlank) return;
    channel.renew(life, clock.now);
    router.disown(clock.now);
  }

  endStep(isChoreTime: boolean): void {
    if (!isChoreTime) return;
    const { entities, router, channel, clock, dismiss } = this.deps;
    if (!this.isDiscarded) return void (this.#hasDisowned = false);
    if (entities.byId.size > 0) return dismiss();
    if (channel.unacknowledged === 0 && !(this.#hasDisowned && router.isEmpty)) {
      router.disown(clock.now);
      this.#hasDisowned = true;
    }
    if (router.isEmpty) channel.part();
  }
}
