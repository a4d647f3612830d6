import type { ActorKey } from '../base/actor-key.ts';
import type { Entity } from '../entity/entity.ts';
import { readLent } from '../entity/record.ts';
import { type Lendable, Lender } from '../messaging/lender.ts';
import type { LoanAnswer } from '../messaging/loan.ts';
import type { Uses } from './parts.ts';
import type { System } from './system.ts';

type Deps = Uses<'entities' | 'channel' | 'changed' | 'inbox' | 'borrowing' | 'lifecycle' | 'waits'>;

export const isNewborn = ({ traits }: Entity): boolean => traits.hooks?.[0].name === 'spawned';

/** Lends the state of a container's entities. */
export class Lending implements System {
  readonly lender: Lender;

  constructor(private readonly deps: Deps) {
    this.lender = new Lender({
      find: (id, isRequest) => {
        const living = deps.entities.byId.get(id);
        const entity = living ?? (isRequest && deps.inbox.has(id) ? deps.inbox.summon(id) : undefined);
        return entity && this.#lendable(entity, !living && !entity.behaviour.spawned && !entity.behaviour.tick);
      },
      answer: (to, answer) => this.#answer(to, answer),
      now: () => deps.clock.now,
    });
  }

  despawning({ id, traits: { lien } }: Entity): void {
    if (lien) this.lender.despawned(id, lien);
  }

  removed({ id }: Entity): void {
    this.lender.departed(id);
  }

  #answer(to: ActorKey, answer: LoanAnswer): void {
    const { place, borrowing, channel, ports } = this.deps;
    if (to === place.key) return borrowing.hear(answer);
    channel.write(to, answer);
    ports.hurry();
  }

  #lendable(entity: Entity, isFresh: boolean): Lendable {
    const { game, entities, changed, lifecycle, waits } = this.deps;
    const { id, kind, state, ownerState, serverState } = entity;
    let sections = { state, ownerState, serverState };
    return {
      lien: entity.traits.lien,
      isNewborn: isNewborn(entity),
      isFresh,
      discard() {
        if (entity.pending.length === 0 && !entity.answers && !waits.has(entity)) lifecycle.despawn(entity);
      },
      read: () => ({ ...sections, version: kind.version }),
      write(lent) {
        sections = readLent(game, id, lent);
        changed(Object.assign(entity, sections));
      },
      setLien(lien) {
        entity.traits = { ...entity.traits, lien };
        entities.save(entity);
      },
    };
  }
}
