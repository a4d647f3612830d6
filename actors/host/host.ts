import { createActor, toPromise, waitFor } from 'xstate';
import type { ActorKey } from '../../runtime/base/actor-key.ts';
import { address } from '../../runtime/base/address.ts';
import { SeamlineError } from '../../runtime/base/error.ts';
import type { Asker } from '../shared/asker.ts';
import { createHostContext, type HostContext, type HostContextOptions } from '../shared/host-context.ts';
import { hostMachine } from './host-machine.ts';
import { HostWork } from './host-work.ts';

/** Ten heartbeats. */
const maxSilenceMs = 2000;

/** One host, on whatever adapters it is given. */
export class HostNode {
  readonly name: string;
  readonly context: HostContext;
  readonly work: HostWork;
  readonly asker: Asker;
  /** Resolves once it serves, or is a standby whose code fits. Rejects if the mesh refuses the host. */
  readonly ready: Promise<void>;
  readonly stopped: Promise<void>;

  constructor(options: HostContextOptions) {
    this.name = options.name;
    const findRunning = (key: ActorKey) => this.work.reconciler.running.get(key);
    this.context = createHostContext(options, () => this.work.actor, findRunning);
    const work = (this.work = new HostWork(this.context));
    const actor = createActor(hostMachine, {
      id: address('host', options.name),
      input: { work },
      clock: options.clock,
    });
    work.actor = actor;
    this.asker = this.context.asker;
    this.stopped = toPromise(actor).then(() => this.asker.stop());
    this.ready = waitFor(actor, (now) => !now.matches('Joining') && !now.matches({ Standby: 'Trying' })).then(
      ({ status, context }) => {
        if (status !== 'active')
          throw context.refusal ?? new SeamlineError('Stopped', 'The host was stopped before it had joined.');
      },
    );
    void Promise.all([this.ready, this.stopped]).then(
      () => this.refusal && this.context.report('error', actor.id, this.refusal.message),
      () => {},
    );
    actor.start();
  }

  /** Why it has stopped, if the mesh would not have it. */
  get refusal(): Error | null {
    return this.work.actor.getSnapshot().context.refusal;
  }

  /** Why a host that is serving or on standby should be sent no players, if there is a reason. */
  get unreadiness(): string | undefined {
    const { detector, clock, id, journals } = this.context;
    if (clock.now() - (detector.beatOf(id)?.sentAt ?? 0) > maxSilenceMs) return 'Cut off from the bus';
    if (journals.health.isLost) return 'Cut off from the store';
    if (this.work.patch.news?.fits === false) return 'Joining';
    if (this.work.patch.isAside) return this.work.patch.relay.targets.length > 0 ? undefined : 'No host is serving';
    return detector.leader ? undefined : 'No coordinator';
  }

  /** For a host that has yet to join: its trial is being answered, or it waits for that of a host which takes the lead. */
  get isProgressing(): boolean {
    const { clock, releases, detector } = this.context;
    return clock.now() - releases.triedAt < maxSilenceMs || detector.peers.some(({ claiming }) => claiming);
  }

  /** Hands its clients and containers to other hosts, or commits them if there are none, and then stops. */
  drain(): Promise<void> {
    this.work.actor.send({ type: 'drain' });
    return this.stopped;
  }
}
