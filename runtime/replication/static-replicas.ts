import { attempt } from '../base/error.ts';
import { type StaticBody, staticBodyOf, StaticIndex } from '../entity/static-index.ts';
import type { Replica } from './replica.ts';

/** The solid static bodies among a host's replicas. One that is between two streams stays, so a handover opens no gap. */
export class StaticReplicas {
  /** Rises when any has changed. */
  version = 0;
  readonly #layers = new Map<number, StaticIndex>();

  in(layer: number): StaticIndex | undefined {
    return this.#layers.get(layer);
  }

  /** Call it after any change to the replica, with the one that it replaces. */
  update(replica: Replica, replaced?: Replica): void {
    const { id, kind, state, told, place } = replica;
    if (kind.body?.type !== 'static' || replica.slot < 0) return;
    if (replaced && replaced.place.layer !== place.layer) this.#put(replaced, undefined);
    // A host with other rules may have accepted a state that has no shape here.
    const make = (): StaticBody => staticBodyOf(id, kind, state, replica.positionAt(told.tick), told.rotation);
    this.#put(
      replica,
      replica.isPassable || replica.gone ? undefined : (attempt(make).value as StaticBody | undefined),
    );
  }

  #put({ id, place: { layer } }: Replica, body: StaticBody | undefined): void {
    // Its version goes on from this one's, so that a stamp from a layer's earlier index is never given again.
    const index = this.#layers.get(layer) ?? new StaticIndex();
    index.version = this.version;
    if (body) index.set(body);
    else index.delete(id);
    this.version = index.version;
    if (index.size > 0) this.#layers.set(layer, index);
    else this.#layers.delete(layer);
  }
}
