import type { Heartbeat } from '../../runtime/placement/failure-detector.ts';
import type { HostContext } from '../shared/host-context.ts';

type Context = Pick<HostContext, 'id' | 'address' | 'clock' | 'detector' | 'pace' | 'capacity' | 'report'>;

/** Keeps this host's view of the mesh's room, and logs the start and the end of an overload. */
export class OverloadMonitor {
  #isSlow = false;

  constructor(private readonly context: Context) {}

  hear(beat: Heartbeat): void {
    const { id, detector, capacity } = this.context;
    if (beat.id !== id) {
      if (beat.room && detector.leader === beat) capacity.hear(beat.room);
    } else if (beat.periodic) {
      this.#reviewHost();
      if (beat.leading) this.#reviewMesh();
    }
  }

  #reviewHost(): void {
    const { pace, address, report } = this.context;
    const { speed } = pace.reading;
    if (this.#isSlow === speed < 1) return;
    this.#isSlow = speed < 1;
    const slow =
      `This host is overloaded, so its part of the world runs at ${Math.round(speed * 100)}% of its speed. ` +
      "Add hosts, or find the costly rules in the console's profile.";
    report('warn', address, this.#isSlow ? slow : 'This host is no longer overloaded, and runs at full speed.');
  }

  #reviewMesh(): void {
    const { capacity, detector, clock, report } = this.context;
    const wasFull = capacity.room.isFull;
    capacity.review(detector.alive, clock.now());
    if (capacity.room.isFull === wasFull) return;
    const full = 'The world is full: no host has room to spare. New logins wait in a queue until it has. Add hosts.';
    report('warn', 'mesh', wasFull ? 'The world has room again, and lets the queue in.' : full);
  }
}
