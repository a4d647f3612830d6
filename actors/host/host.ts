import { createActor, toPromise, waitFor } from 'xstate';
import { SeamlineError } from '../../runtime/error.ts';
import { address } from '../../runtime/mail/address.ts';
import { Asker } from '../ask/asker.ts';
import { hostMachine } from './host-machine.ts';
import { HostWork } from './host-work.ts';
import { Station, type StationOptions } from './station.ts';

/** Ten heartbeats. */
const maxSilenceMs = 2000;

/** One host, on whatever adapters it is given. */
export class HostNode {
  readonly name: string;
  readonly station: Station;
  readonly work: HostWork;
  readonly asker: Asker;
  /** Rejects if the mesh refuses the host. */
  readonly ready: Promise<void>;
  readonly stopped: Promise<void>;

  constructor(options: StationOptions) {
    this.name = options.name;
    const station = (this.station = new Station(options));
    const work = (this.work = new HostWork(station));
    const actor = createActor(hostMachine, {
      id: address('host', options.name),
      input: { work },
      clock: options.clock,
    });
    work.actor = station.root = actor;
    this.asker = new Asker(station);
    this.stopped = toPromise(actor).then(() => this.asker.stop());
    this.ready = waitFor(actor, (snapshot) => !snapshot.matches('Joining')).then(({ status, context }) => {
      if (status !== 'active')
        throw context.refusal ?? new SeamlineError('Stopped', 'The host was stopped before it had joined.');
    });
    actor.start();
  }

  /** Why a host that is serving should be sent no players, if there is a reason. */
  get unreadiness(): string | undefined {
    const { roster, clock, id, journals } = this.station;
    if (clock.now() - (roster.beatOf(id)?.sentAt ?? 0) > maxSilenceMs) return 'Cut off from the bus';
    if (journals.health.isLost) return 'Cut off from the store';
    return roster.leader ? undefined : 'No coordinator';
  }

  /** Hands its clients and containers to other hosts, or commits them if there are none, and then stops. */
  drain(): Promise<void> {
    this.work.actor.send({ type: 'drain' });
    return this.stopped;
  }
}
