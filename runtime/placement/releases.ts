import { deadAfterBeats, FailureDetector, type Heartbeat } from './failure-detector.ts';
import { hasPrecedence } from './namesakes.ts';
import type { Reign, Release } from './release.ts';

/** What one host knows of releases: which is in charge, and which hosts run another than its own. */
export class Releases {
  /** The hosts of other releases. They are no members of this host's mesh, which never hears of them otherwise. */
  readonly others: FailureDetector;
  /** The latest that is known to be committed. Every heartbeat passes it on. */
  newest: Reign | undefined;
  /** The one that this host began to serve in. */
  reign: Reign | undefined;
  /** When the store last answered a trial of this host's own release. */
  triedAt = -Infinity;

  constructor(
    private readonly self: string,
    readonly own: Release,
  ) {
    this.others = new FailureDetector(self, deadAfterBeats);
  }

  get isInCharge(): boolean {
    return this.newest?.release === this.own.id;
  }

  /** The mesh has switched since this host began to serve. */
  get isSuperseded(): boolean {
    return this.reign !== undefined && this.newest!.era > this.reign.era;
  }

  /** The hosts of the release in charge, if that is another. */
  get incumbents(): Heartbeat[] {
    return this.others.alive.filter(({ release }) => release === this.newest?.release);
  }

  /** The hosts of other releases that wait to take over. */
  get standbys(): Heartbeat[] {
    return this.others.alive.filter(({ standby, release }) => standby && release !== this.newest?.release);
  }

  /** Whether a host that has yet to serve must leave the world to hosts of another release. */
  get mustWait(): boolean {
    if (this.isInCharge) return false;
    const isAhead = (beat: Heartbeat): boolean =>
      beat.state === 'Joining' && !beat.standby && hasPrecedence(beat, this.self);
    return [...this.incumbents, ...this.others.alive.filter(isAhead)].some(({ givesWay }) => !givesWay);
  }

  note(reign: Reign | undefined): void {
    if (reign && reign.era > (this.newest?.era ?? -1)) this.newest = reign;
  }
}
