import { connect } from 'seamline/client';
import { cells, world } from './game.mjs';
import { Stalls } from './stalls.ts';

/** A client that stands still on one gateway and notes when each container's beacon really moves. */
export class Lookout {
  /** By container: the host that runs it, and when this client first and last saw it move there. */
  readonly motion = new Map<string, { host: string; since: number; last: number }>();
  /** The traders that left its view before it first had to reconnect. */
  readonly vanished: string[] = [];
  readonly stalls = new Stalls();
  readonly #velocities = new Map<string, string>();

  constructor(readonly client: any) {
    client.onFrame(() => this.#look());
    const stop = client.onLeave('trader', ({ id }) => this.vanished.push(id));
    client.onStatus((status) => status !== 'playing' && stop());
  }

  static async post(url: string | string[]): Promise<Lookout> {
    return new Lookout(await connect(world, { url, timeoutSeconds: 60 }));
  }

  containersOn(host: string): string[] {
    return [...this.motion].filter(([, motion]) => motion.host === host).map(([id]) => id);
  }

  seesAllMoveAfter(time: number): boolean {
    return cells.every(({ id }) => (this.motion.get(id)?.last ?? -Infinity) > time);
  }

  /** A beacon turns on every tick. Extrapolation keeps its velocity and a halt zeroes it, so neither counts. */
  #look(): void {
    const now = performance.now();
    for (const { location, velocity, state } of this.client.all('beacon')) {
      const id = location.containerId;
      const before = this.#velocities.get(id);
      this.#velocities.set(id, String(velocity));
      if (before === undefined || before === String(velocity) || Math.hypot(...velocity) === 0) continue;
      this.stalls.note(id);
      const known = this.motion.get(id);
      this.motion.set(id, { host: state.host, since: known?.host === state.host ? known!.since : now, last: now });
    }
  }
}
