import { type EntityTable, Habit } from '../../entity/entity-table.ts';
import type { Entity } from '../../entity/entity.ts';
import { type Aura, FigureIndex, figureOf, type OwnFigure } from './figure.ts';

/** The figures of a container's own bodies. Each is made when first asked for, so bodies far from a seam need none. */
export class OwnFigures {
  readonly bodies = new Set<Entity>();
  readonly index: FigureIndex<OwnFigure>;
  readonly #made = new Map<Entity, OwnFigure>();

  constructor(
    private readonly entities: EntityTable,
    aura: Aura,
  ) {
    this.index = new FigureIndex(aura);
  }

  of(entity: Entity): OwnFigure {
    let figure = this.#made.get(entity);
    if (!figure) this.#made.set(entity, (figure = figureOf(entity)));
    return figure;
  }

  all(): OwnFigure[] {
    return [...this.bodies].map((entity) => this.of(entity));
  }

  /** For a body that has left, or has moved and may not be awake at the next `renew`. */
  drop(entity: Entity): void {
    this.#made.delete(entity);
  }

  /** Forgets those of the bodies that are awake. */
  renew(): void {
    const { awake, awakeCount, slots, habits } = this.entities;
    for (let index = 0; index < awakeCount && this.#made.size > 0; index++)
      if (habits[awake[index]] & Habit.body) this.#made.delete(slots[awake[index]]!);
    this.index.reset(() => this.all());
  }
}
