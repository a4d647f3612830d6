import type { PlacementUpdate } from '../../actors/shared/host-context.ts';
import type { Heartbeat } from '../../runtime/placement/failure-detector.ts';
import type { LeaseRow } from '../../runtime/topology/rows.ts';
import type { Bus } from '../../transport/bus/bus.ts';
import { subjects } from '../../transport/bus/subjects.ts';
import { unpack } from '../../transport/wire/pack.ts';

/** Listens to heartbeats and leases without joining the mesh, where it could be elected and so be out of reach. */
export class Tap {
  coordinator = '';
  /** Changes of coordinator. */
  elections = 0;
  /** Times that a container lost its owner other than by a planned move. */
  failovers = 0;
  moves = 0;
  readonly #leases = new Map<string, LeaseRow>();
  #generation = 0;

  constructor(bus: Pick<Bus, 'subscribe'>) {
    bus.subscribe(subjects.heartbeat, (bytes) => this.#hear(unpack(bytes) as Heartbeat));
    bus.subscribe(subjects.placement, (bytes) => {
      for (const [table, key, row] of (unpack(bytes) as PlacementUpdate).rows)
        if (table === 'leases') this.#note(key, row as LeaseRow);
    });
  }

  #hear({ name, leading }: Heartbeat): void {
    if (!leading || leading.generation <= this.#generation) return;
    if (this.#generation > 0) this.elections++;
    this.#generation = leading.generation;
    this.coordinator = name;
  }

  /** The coordinator gives a strike to each container that it takes from a host which it believes dead. */
  #note(key: string, lease: LeaseRow): void {
    const before = this.#leases.get(key);
    this.#leases.set(key, lease);
    if ((lease.strikes ?? 0) > (before?.strikes ?? 0) || (lease.quarantine && !before?.quarantine)) this.failovers++;
    else if (lease.from !== undefined && lease.epoch !== before?.epoch) this.moves++;
  }
}
