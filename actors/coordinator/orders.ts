import { containerKey, isPieceKey } from '../../runtime/base/actor-key.ts';
import type { Table } from '../../runtime/durable/ledger.ts';
import type { MeshOrder } from '../../runtime/topology/orders.ts';
import { isComputed } from '../../runtime/topology/places.ts';
import { sharedSheet } from '../../runtime/topology/rows.ts';
import type { Leadership } from './leadership.ts';

/** Carries out the orders of game code and scripts. Those for an instance that is in the archive wait, in order. */
export class Orders {
  readonly #waiting: Table<string, readonly MeshOrder[]>;

  constructor(private readonly leader: Leadership) {
    this.#waiting = leader.ledger.table('orders');
  }

  /** Takes up the orders that the last coordinator left waiting. */
  resume(): void {
    for (const scopeKey of this.#waiting.rows.keys()) this.#awaitScope(scopeKey);
  }

  obey(order: MeshOrder): void {
    const { archive } = this.leader;
    const scopeKey = this.#scopeOf(order);
    const before = this.#waiting.get(scopeKey);
    if (!before && archive.isResident(scopeKey) && !archive.isClosing(scopeKey)) return this.#carryOut(order);
    this.#waiting.set(scopeKey, [...(before ?? []), order]);
    if (!before) this.#awaitScope(scopeKey);
  }

  #awaitScope(scopeKey: string): void {
    this.leader.archive.withScope(scopeKey, () => {
      const orders = this.#waiting.get(scopeKey)!;
      this.#waiting.delete(scopeKey);
      for (const order of orders) this.#carryOut(order);
    });
  }

  #scopeOf(order: MeshOrder): string {
    if (order.type === 'createContainer') return order.place.scopeKey ?? sharedSheet;
    if (order.type === 'door') return order.door.far.scopeKey;
    if (order.type !== 'removeContainer') return 'scopeKey' in order ? order.scopeKey : sharedSheet;
    const creates = (other: MeshOrder): boolean => other.type === 'createContainer' && other.place.id === order.id;
    return order.scopeKey ?? [...this.#waiting.rows].find(([, orders]) => orders.some(creates))?.[0] ?? sharedSheet;
  }

  #carryOut(order: MeshOrder): void {
    const { tables, scopes } = this.leader;
    const scope = tables.scopes.get(this.#scopeOf(order));
    if (order.type === 'activate') {
      tables.putInstance(order.scopeKey, order.template);
      scopes.activate(order.scopeKey);
    } else if (scope?.stage === 'forgotten') {
      // A portal tells of its door again when the instance starts afresh.
    } else if (order.type === 'createContainer') {
      const known = tables.places.get(containerKey(order.place.id));
      if (!known || known.removed)
        this.leader.wake(tables.putPlace(known ? { ...known, removed: false } : order.place)!);
    } else if (order.type === 'removeContainer') {
      tables.removePlace(containerKey(order.id));
    } else if (order.type === 'door') {
      tables.putDoor(order.door);
    } else if (order.type === 'emptied') {
      tables.putPlace({ ...tables.places.get(order.container)!, removed: true });
    } else if (order.type === 'overhang') {
      // Several containers may report on one at once, so only a zero lowers it.
      const { container, metres } = order;
      if (metres === 0 && isComputed(container)) tables.overhangs.delete(container);
      else if (isPieceKey(container) ? tables.isListedPiece(container) : tables.placeOf(container))
        tables.overhangs.set(container, metres && Math.max(metres, tables.overhangs.get(container) ?? 0));
    } else if (order.type === 'discard' && scope && !scope.discarded) {
      tables.scopes.set(order.scopeKey, { ...scope, life: scope.life + 1, discarded: true });
      scopes.abandon(order.scopeKey);
      // Its containers empty themselves when they see the new life.
      this.leader.archive.clear(order.scopeKey);
    }
  }
}
