import { heartbeatMs } from '../../runtime/placement/failure-detector.ts';
import type { HostState } from '../../runtime/schema/status.ts';
import type { HostContext } from '../shared/host-context.ts';
import type { HostEvent } from './host-machine.ts';

type Context = Pick<HostContext, 'clock' | 'journals' | 'detector' | 'exclusive' | 'roles' | 'releases'>;

interface Host {
  readonly state: HostState;
  readonly actor: { send(event: HostEvent): void; getSnapshot(): { context: { cutOffBeats: number } } };
}

/** The most heartbeats that one late check counts for, so that no single one can find the store lost. */
const maxBeatsPerCheck = 4;

/** Tells a host's machine when the host loses the store or the bus, and when it has them again. */
export class HealthCheck {
  #checkedAt = Infinity;
  #lastGapMs = 0;

  constructor(
    private readonly context: Context,
    private readonly host: Host,
  ) {}

  /** Call it once a heartbeat. */
  check(): void {
    const { clock, journals, detector, exclusive, releases } = this.context;
    const { actor } = this.host;
    const { peers } = detector;
    const now = clock.now();
    // A host that was busy all this while has had no chance to listen, which is no reason to send its clients away.
    const isDeaf = detector.isDeaf(Math.min(now, this.#checkedAt + heartbeatMs));
    const beats = this.#countBeats(now);
    // What the others last said of the store is out of date if this host no longer hears them.
    if (isDeaf) journals.poll(beats, [], []);
    else journals.poll(beats, peers, releases.others.peers);

    const wasCutOff = actor.getSnapshot().context.cutOffBeats > 0;
    const isAlone = journals.health.isLost && peers.length === 0 && (detector.hasLostHosts || wasCutOff);
    if (!exclusive && (isAlone || isDeaf)) actor.send({ type: 'cutOff', beats });
    else if (wasCutOff) actor.send({ type: 'reconnected' });

    if (journals.health.isLostAlone && ['Serving', 'Draining'].includes(this.host.state))
      actor.send({ type: 'storeLost' });
    if (this.host.state !== 'Withdrawn') return;
    const hasOtherGateway = peers.some(
      ({ state, hasStore, roles }) => state === 'Serving' && hasStore && roles.includes('gateway'),
    );
    if (!journals.health.isLost) actor.send({ type: 'storeBack' });
    else if (hasOtherGateway || !this.context.roles.includes('gateway')) actor.send({ type: 'gatewayFound' });
  }

  /** One late check is a pause, and counts for one heartbeat. Late ones in a row are overload, under which time passes. */
  #countBeats(now: number): number {
    const gapMs = now - this.#checkedAt;
    const beats = Math.round(Math.min(gapMs, this.#lastGapMs) / heartbeatMs);
    this.#lastGapMs = gapMs;
    this.#checkedAt = now;
    return Math.min(maxBeatsPerCheck, Math.max(1, beats));
  }
}
