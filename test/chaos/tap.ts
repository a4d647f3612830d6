import type { Heartbeat } from '../../runtime/placement/failure-detector.ts';
import type { Bus } from '../../transport/bus/bus.ts';
import { subjects } from '../../transport/bus/subjects.ts';
import { unpack } from '../../transport/wire/pack.ts';

/** Listens to heartbeats without joining the mesh, where it could be elected and so be out of reach. */
export class Tap {
  coordinator = '';
  /** Changes of coordinator. */
  elections = 0;
  /** Times that a container lost its owner other than by a planned move. */
  failovers = 0;
  moves = 0;
  #latest = { generation: 0, failovers: 0, moves: 0 };

  constructor(bus: Pick<Bus, 'subscribe'>) {
    bus.subscribe(subjects.heartbeat, (bytes) => this.#hear(unpack(bytes) as Heartbeat));
  }

  #hear({ name, leading }: Heartbeat): void {
    const { generation } = this.#latest;
    if (!leading || leading.generation < generation) return;
    const before = leading.generation === generation ? this.#latest : { failovers: 0, moves: 0 };
    if (generation > 0 && leading.generation > generation) this.elections++;
    this.failovers += leading.failovers - before.failovers;
    this.moves += leading.moves - before.moves;
    this.coordinator = name;
    this.#latest = leading;
  }
}
