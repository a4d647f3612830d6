import type { ActorKey } from '../../base/actor-key.ts';
import { quote } from '../../base/error.ts';
import { limits } from '../../base/limits.ts';
import { diff } from '../../base/patch.ts';
import { freeze } from '../../base/value.ts';
import type { Table } from '../../durable/ledger.ts';
import type { PortalModel } from '../../schema/model.ts';
import type { FarSide } from '../../schema/portal-link.ts';
import { isUsable } from '../../schema/runtime-portals.ts';
import { checkPortalRoom } from '../../simulation/find-portal.ts';
import type { Uses } from '../../simulation/parts.ts';
import { type AddedRow, type AddedRows, exitKey, type ExitRow, type PortalRow } from '../../topology/added-portals.ts';
import type { Portal } from '../../topology/face.ts';

/** A container's journaled record of the portals that were added to it, and of the exits of others that lie in it. */
export class Additions {
  /** The ids of the portals that go once their links have closed. */
  readonly going = new Set<string>();
  readonly #table: Table<string, AddedRow>;

  constructor(private readonly deps: Uses<'ledger' | 'publisher' | 'channel'>) {
    this.#table = deps.ledger.table('addedPortals');
  }

  get rows(): AddedRows {
    return this.#table.rows;
  }

  start(): void {
    const { world, place, ports, address } = this.deps;
    for (const [key, row] of this.rows) {
      freeze(row);
      if (row.far) {
        if (place.removed) this.#passOn(key, row);
      } else if (row.isRemoved || place.removed) {
        this.remove(key);
      } else if (!isUsable(world, row.spec)) {
        const message = `Its portal ${quote(key)} is ignored, since runtimePortals or templates no longer has its name.`;
        ports.report({ level: 'warn', address, message });
      }
    }
    this.#tell();
  }

  stop(): void {
    const { placement, place } = this.deps;
    if (placement.added.rowsOf(place.key) === this.rows) placement.added.tell(place, 'own', undefined);
  }

  /** Adding the same portal again does nothing. Throws if there is no room for it. */
  add(spec: PortalModel): void {
    const { placement, place, ports, address } = this.deps;
    const known = placement.added.portalOf(place, spec.id);
    if (known && diff(known.spec, spec)) {
      const message = `It has a portal with the id ${quote(spec.id)}, so a second is ignored. Remove the first, or give each its own id.`;
      ports.report({ level: 'warn', address, message });
    }
    if (known) return;
    checkPortalRoom(placement, place, 0);
    this.#put(spec.id, { spec });
  }

  remove(id: string): void {
    this.#put(id, { ...(this.#table.get(id) as PortalRow), isRemoved: true });
    this.going.add(id);
  }

  forget(key: string): void {
    this.going.delete(key);
    this.#put(key, undefined);
  }

  redirect(id: string, redirected: FarSide): void {
    this.#put(id, { ...(this.#table.get(id) as PortalRow), redirected });
  }

  /** Has the container at a far face keep it, or drop it. */
  tellOfExit({ id, spec, place }: Portal, far: FarSide, stands: boolean): void {
    this.#sendExit(exitKey(place.key, id, far), far, stands ? { spec, container: place.key, far } : undefined);
  }

  /** The oldest exit gives way. If its link is live, its portal tells of it again. */
  hearOfExit(key: string, row: ExitRow | undefined): void {
    if (row && this.deps.place.removed) return this.#passOn(key, row);
    this.#put(key, row);
    const exits = [...this.rows].filter(([, { far }]) => far);
    if (exits.length > limits.exitsPerContainer) this.forget(exits[0][0]);
  }

  #passOn(key: string, row: ExitRow): void {
    this.forget(key);
    this.#sendExit(key, row.far, row);
  }

  #sendExit(key: string, { scopeKey, origin }: FarSide, row: ExitRow | undefined): void {
    const { placement, place, channel } = this.deps;
    const owner = placement.landingAt(scopeKey, origin);
    // A container may have been created around the face since another was given it.
    const former = row ? [] : placement.around(scopeKey, origin, 0);
    for (const to of new Set<ActorKey>([...former, ...(owner ? [owner] : [])].map((each) => each.key))) {
      if (to === place.key) this.#put(key, row);
      else channel.write(to, { type: 'exit', key, row });
    }
  }

  #put(key: string, row: AddedRow | undefined): void {
    if (!diff(this.#table.get(key), row)) return;
    if (row) this.#table.set(key, freeze(row));
    else this.#table.delete(key);
    this.deps.publisher.added(key, row);
    // Players may use the portal at once.
    this.deps.ledger.urgent = true;
    this.#tell();
  }

  #tell(): void {
    this.deps.placement.added.tell(this.deps.place, 'own', this.rows);
  }
}
