import { createServer } from 'node:net';
import { ProblemLog } from '../../actors/admin/problem-log.ts';
import { messageOf, type Problem } from '../../runtime/base/error.ts';
import type { Bus } from '../../transport/bus/bus.ts';
import { systemClock } from '../../transport/clock/system-clock.ts';
import { serveBus } from '../../transport/process/ipc-bus.ts';
import { serveLimits } from '../../transport/process/ipc-limits.ts';
import { serveStore } from '../../transport/process/ipc-store.ts';
import { AddressLimits } from '../../transport/socket/address-limits.ts';
import type { AdminAccess, AdminServer } from '../admin/server.ts';
import { openBackend } from '../host/backend.ts';
import { listen } from '../host/listen.ts';
import { addressSettingsOf, checkHostOptions, type HostOptions, natsOptionsFrom } from '../host/options.ts';
import { throttled } from '../host/throttle.ts';
import { Child, type Launch } from './child.ts';
import { Dispatcher } from './dispatcher.ts';
import { Fleet, type FleetOptions } from './fleet.ts';

export interface SupervisorOptions extends Launch, Pick<FleetOptions<Child>, 'size' | 'log'> {
  /** Its hosts have this name, and a number. */
  readonly name: string;
}

export interface Supervisor {
  /** It has no hosts until `start` is called. */
  readonly fleet: Pick<Fleet<Child>, 'start' | 'restart' | 'failed'>;
  readonly admin: AdminAccess | null;
  /** Null with no gateway role. */
  readonly url: string | null;
  /** Drains the hosts, and lets go of the ports and the store. */
  close(): Promise<void>;
}

/**
 * Holds what the host processes of one machine share: the ports, the limits by address and, without NATS, the bus and
 * the store. It runs none of the game's code, so the game can neither crash it nor hold it up.
 */
export async function openSupervisor(options: HostOptions, setup: SupervisorOptions): Promise<Supervisor> {
  checkHostOptions(options);
  const { nats, roles = ['gateway'], admin: adminOptions } = options;
  const problems = new ProblemLog(setup.name, Date.now);
  const logProblem = throttled((problem) => options.onProblem?.(problem));
  const report = (problem: Problem): void => {
    problems.note(problem);
    logProblem(problem);
  };
  const log: SupervisorOptions['log'] = (level, message) => {
    if (level !== 'info') problems.note({ level, address: 'mesh', message });
    setup.log(level, message);
  };
  const failed = (cause: unknown): void =>
    report({ level: 'error', address: 'mesh', message: `The supervisor failed: ${messageOf(cause)}`, cause });
  const embedded = nats === undefined ? await openBackend(options, report) : undefined;
  const limits = new AddressLimits(addressSettingsOf(options), () => performance.now());
  let named = 0;
  const spawn = (): Child => {
    const child = new Child(`${setup.name}-${++named}`, setup, failed);
    const { control, bulk } = child.channels;
    serveLimits(control, limits);
    if (!embedded) return child;
    serveStore(bulk, embedded.store);
    for (const channel of [control, bulk]) void embedded.connect().then((bus) => serveBus(channel, bus));
    return child;
  };
  const fleet = new Fleet({ size: setup.size, log, clock: systemClock, spawn });
  const dispatcher = new Dispatcher(fleet.members);
  const server = createServer({ pauseOnConnect: true, noDelay: true }, (socket) => dispatcher.accept(socket));
  let bus: Bus | undefined;
  let admin: AdminServer | undefined;
  const close = async (): Promise<void> => {
    server.close();
    dispatcher.close();
    await fleet.stop();
    await admin?.close();
    await bus?.close();
    await embedded?.store.close();
  };
  try {
    const { port = 3000, bind = '127.0.0.1' } = options;
    const url = roles.includes('gateway') ? await listen(server, port, bind) : null;
    server.on('error', failed);
    if (adminOptions) {
      const [{ serveAdmin }, { administerFleet }] = await Promise.all([
        import('../admin/server.ts'),
        import('./fleet-admin.ts'),
      ]);
      bus = await (embedded?.connect() ??
        (await import('../../transport/nats/nats-bus.ts')).openNatsBus(natsOptionsFrom(nats!), { report }));
      admin = await serveAdmin(adminOptions, administerFleet(fleet, { name: setup.name, bus, report, problems }));
    }
    return { fleet, url, admin: admin?.access ?? null, close };
  } catch (error) {
    await close();
    throw error;
  }
}
