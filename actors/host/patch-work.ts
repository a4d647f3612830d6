import type { Heartbeat } from '../../runtime/placement/failure-detector.ts';
import type { HostState } from '../../runtime/schema/status.ts';
import type { Socket } from '../../transport/socket/socket.ts';
import type { Coordinator } from '../coordinator/coordinator.ts';
import type { Gateway } from '../gateway/gateway.ts';
import { Relay } from '../release/relay.ts';
import { Standby } from '../release/standby.ts';
import type { HostContext } from '../shared/host-context.ts';
import type { HostEvent } from './host-machine.ts';
import type { LeaseReconciler } from './lease-reconciler.ts';

interface Host {
  readonly state: HostState;
  readonly actor: { send(event: HostEvent): void };
  readonly gateway: Gateway;
  readonly reconciler: LeaseReconciler;
  readonly coordinator: Coordinator;
}

/** One host's part in a patch: to wait on standby, to stop its containers for the switch, or to leave after it. */
export class PatchWork {
  readonly relay: Relay;
  hasStoodBy = false;
  #standby: Standby | undefined;
  #hasLeft = false;

  constructor(
    private readonly context: HostContext,
    private readonly host: Host,
  ) {
    this.relay = new Relay(context, (socket) => host.gateway.accept(socket));
  }

  get news(): Heartbeat['standby'] {
    return this.#standby?.news;
  }

  /** Whether another release than its own is in charge. */
  get isAside(): boolean {
    return this.#standby !== undefined || this.#hasLeft;
  }

  /** Whether the mesh is switching to this host's release, or has just done so. */
  get isSwitching(): boolean {
    const { others, own } = this.context.releases;
    return this.hasStoodBy && (this.host.state === 'Joining' || others.leader?.switch?.release === own.id);
  }

  /** Whether a coordinator can switch to a release that has a worker ready. */
  get hasSuccessor(): boolean {
    const { releases, detector } = this.context;
    const isReady = ({ roles, standby }: Heartbeat): boolean => standby!.fits && roles.includes('worker');
    return detector.leader !== undefined && releases.standbys.some(isReady);
  }

  start(): void {
    this.relay.start();
  }

  /** For a socket that a client has opened to this host. */
  accept(socket: Socket): void {
    if (this.isAside && this.host.state !== 'Draining') this.relay.forward(socket);
    else this.host.gateway.accept(socket);
  }

  standBy(): void {
    this.hasStoodBy = true;
    // It may be holding logins, if another release has taken its turn.
    this.host.gateway.drain();
    this.#standby = new Standby(this.context, (reason) =>
      this.host.actor.send(reason ? { type: 'refused', reason } : { type: 'fits' }),
    );
    this.context.news.tell();
  }

  endStandby(): void {
    const { replays } = this.#standby!;
    if (replays) this.context.journals.offer(replays);
    this.#standby!.stop();
    this.#standby = undefined;
    this.host.gateway.holdLogins();
    this.context.news.tell();
  }

  /** Call it after each heartbeat that is heard. */
  review(): void {
    const { releases, detector, id } = this.context;
    const { state, actor, reconciler, coordinator } = this.host;
    if (state === 'Joining') {
      if (releases.mustWait) actor.send({ type: 'otherRelease' });
    } else if (state === 'Standby') {
      if (!this.#standby!.isOver) return this.#standby!.follow(releases.others.leader?.switch);
      actor.send({ type: 'turnCame' });
      // The world stands still, so the election does not wait for the next heartbeat.
      const own = detector.beatOf(id);
      if (own) coordinator.hear({ ...own, periodic: true }, 'Joining');
    } else if (releases.isSuperseded) {
      this.#leave();
    } else if (detector.leader) {
      const step = detector.leader.switch?.step;
      reconciler.pause(step === 'stopping' || step === 'checking');
    }
  }

  /** It keeps `#standby`, so that the host's last heartbeat can say why its release was refused. */
  stop(): void {
    this.#standby?.stop();
    this.relay.stop();
  }

  /** A gateway stays, and relays, for as long as the new release has none. */
  #leave(): void {
    const { releases, roles, report, address } = this.context;
    const { gateway, reconciler, actor, state } = this.host;
    if (!this.#hasLeft) {
      this.#hasLeft = true;
      report('warn', address, `The mesh has switched to the release ${releases.newest!.release}, so this host stops.`);
      reconciler.pause(true);
      gateway.drain();
    }
    const { incumbents } = releases;
    const isNeeded = incumbents.length > 0 && !incumbents.some((beat) => beat.roles.includes('gateway'));
    if (state !== 'Draining' && !(isNeeded && roles.includes('gateway'))) actor.send({ type: 'drain' });
  }
}
