import type { ActorKey } from '../../base/actor-key.ts';
import type { Entity } from '../../entity/entity.ts';
import type { Uses } from '../../simulation/parts.ts';
import { type Aura, type FigureIndex, isDynamic, type OwnFigure } from './figure.ts';
import { mayMeetGhost } from './gathering.ts';
import type { Ghost } from './surroundings.ts';

export type KnocksDeps = Uses<'channel' | 'neighbourhood'>;

const repeatMs = 2000;
const heedMs = 3000;

/**
 * A container in which everything sleeps takes only a few steps a second, and watches only what is near. So one whose
 * body is coming at a body of another knocks, and that one then follows its stream tick by tick for a while.
 */
export class Knocks {
  /** By container: when it was last knocked on, and when it last knocked. */
  readonly #sent = new Map<ActorKey, number>();
  readonly #heard = new Map<ActorKey, number>();

  constructor(private readonly deps: KnocksDeps) {}

  get callers(): Iterable<ActorKey> {
    return this.#heard.keys();
  }

  get isHeeding(): boolean {
    return this.#heard.size > 0;
  }

  hear(from: ActorKey): void {
    this.#heard.set(from, this.deps.clock.now);
  }

  step(ghosts: Iterable<Ghost>, own: FigureIndex<OwnFigure>, aura: Aura, isMoving: (entity: Entity) => boolean): void {
    const { game, place, channel, clock } = this.deps;
    for (const [key, at] of this.#sent) if (clock.now - at > repeatMs) this.#sent.delete(key);
    for (const [key, at] of this.#heard) if (clock.now - at > heedMs) this.#heard.delete(key);
    for (const ghost of ghosts) {
      const { owner } = ghost;
      const listens = game.behaviours[ghost.kind.index].touched !== undefined;
      if ((!listens && !isDynamic(ghost)) || owner === place.key || this.#sent.has(owner) || this.#isAlert(owner))
        continue;
      const comes = (figure: OwnFigure): boolean =>
        (listens || figure.model.type !== 'trigger') && isMoving(figure.entity) && mayMeetGhost(figure, ghost, aura);
      if (channel.isFull(owner) || !own.near(ghost).some(comes)) continue;
      this.#sent.set(owner, clock.now);
      channel.write(owner, { type: 'knock' });
    }
  }

  /** A neighbour in which something moves steps and watches as it is. */
  #isAlert(key: ActorKey): boolean {
    const { replicas, neighbourhood } = this.deps;
    return replicas.streams.get(key)?.moving === true && neighbourhood.neighbours.some((each) => each.key === key);
  }
}
