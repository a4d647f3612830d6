import { createServer } from 'node:http';
import { Socket } from 'node:net';
import type { Contract } from '../../runtime/schema/contract.ts';
import type { Game } from '../../runtime/schema/define-world.ts';
import { answer } from '../../transport/admin/line.ts';
import { IpcBroker, type IpcChannels } from '../../transport/process/ipc-bus.ts';
import { IpcChannel } from '../../transport/process/ipc-channel.ts';
import { ipcLimits } from '../../transport/process/ipc-limits.ts';
import { ipcStore } from '../../transport/process/ipc-store.ts';
import { gameModelOf } from '../game-model.ts';
import { noPage, openHostProcess } from '../host-process.ts';
import type { Backend } from '../host/backend.ts';
import type { HostOptions } from '../host/options.ts';
import { dieWithParent } from './orphan-check.ts';
import { pipes, type Pulse, pulseMs, takesPlayers } from './protocol.ts';

/** What a host process makes of its supervisor's settings. */
export interface Prepared {
  readonly game: Game<Contract>;
  readonly options: HostOptions & { readonly name: string };
  /** Called once it has joined. If what it gives resolves, the host drains. */
  readonly joined: () => Promise<void>;
}

function backendOn(channels: IpcChannels): Backend {
  const broker = new IpcBroker(channels);
  return {
    store: ipcStore(channels.bulk),
    exclusive: false,
    connect: async () => broker.connect(),
    connectScripts: async () => undefined,
    onRollback() {},
  };
}

async function serve(
  channels: IpcChannels,
  { game, options, joined }: Prepared,
  drain: Promise<unknown>,
): Promise<void> {
  const { control, bulk } = channels;
  const { port: _, bind: __, page = noPage, ...rest } = options;
  const server = createServer(page);
  // Node starts to time out requests that never finish only at this event.
  server.emit('listening');
  process.on('message', (_message, socket) => {
    // The supervisor gives the socket to another host if this one dies without saying so.
    control.tell('taken');
    control.flush();
    if (socket) server.emit('connection', socket);
  });
  const shared = { backend: options.nats === undefined ? backendOn(channels) : undefined, limits: ipcLimits(control) };
  const running = await openHostProcess({ ...rest, server }, { killable: false, lineTo: (hosts) => hosts, shared });
  const { hosts, metrics } = running;
  const pulse = (): Pulse => {
    const [host] = hosts.all;
    if (!host) return { state: 'Stopped', unreadiness: 'Stopped' };
    return { state: host.state, unreadiness: host.unreadiness, isSwitching: host.node.work.patch.isSwitching };
  };
  control.on('isServing', () => takesPlayers(pulse()));
  bulk.on('ask', (_value, request) => answer(request, hosts.ask));
  bulk.on('figures', () => metrics!.figures(hosts.all));
  void drain.then(() => running.close());
  const joining = setInterval(() => hosts.all[0]?.node.isProgressing && control.tell('progress'), pulseMs).unref();
  try {
    const { ended } = await hosts.add(gameModelOf(game, 'The game'), options.name);
    clearInterval(joining);
    const [{ node }] = hosts.all;
    void joined().then(() => running.close());
    control.tell('pulse', pulse());
    setInterval(() => control.tell('pulse', pulse()), pulseMs).unref();
    await ended;
    if (node.refusal) throw node.refusal;
  } finally {
    clearInterval(joining);
    await running.close();
  }
  control.tell('pulse', pulse());
}

/** Runs this process as one of a supervisor's hosts, until it has drained or failed to start. */
export async function runSupervised(
  prepare: (settings: never) => Promise<Prepared>,
  explain: (error: unknown) => string,
): Promise<void> {
  const rethrow = (cause: unknown): void =>
    queueMicrotask(() => {
      throw cause;
    });
  const [control, bulk] = [pipes.control, pipes.bulk].map((fd) => new IpcChannel(new Socket({ fd }), rethrow));
  let isEnding = false;
  // Without its supervisor it can commit nothing, and its players must be free to find the next one.
  void control.closed.then(() => isEnding || process.exit(1));
  dieWithParent();
  const drain = new Promise<undefined>((resolve) => control.on('drain', () => resolve(undefined)));
  try {
    const prepared = await Promise.race([control.call<never>('settings').then(prepare), drain]);
    if (prepared) await serve({ control, bulk }, prepared, drain);
  } catch (error) {
    control.tell('failed', explain(error));
    process.exitCode = 1;
  }
  isEnding = true;
  await Promise.all([control.end(), bulk.end()]);
}
