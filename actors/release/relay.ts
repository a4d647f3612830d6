import type { Heartbeat } from '../../runtime/placement/failure-detector.ts';
import { subjects } from '../../transport/bus/subjects.ts';
import type { Socket, SocketListener } from '../../transport/socket/socket.ts';
import type { HostContext } from '../shared/host-context.ts';

type Context = Pick<HostContext, 'id' | 'releases' | 'listen' | 'publish' | 'maxClients' | 'random'>;

type Event =
  | readonly ['open' | 'close' | 'ping' | 'pong' | 'admitGuest']
  | readonly ['bytes', Uint8Array]
  | readonly ['admitted', boolean];

type Packet = readonly [from: string, tunnel: string, number: number, event: Event];

interface Tunnel {
  readonly peer: string;
  sent: number;
  received: number;
  hear(event: Event): void;
}

/** A client that is this far behind is cut off, since the gateway at the other end cannot see its backlog. */
const maxBufferedBytes = 16 * 1024 * 1024;

/**
 * Carries players' sockets between a host whose release is not in charge and a gateway whose release is. So every
 * address takes players all through a patch. A lost packet closes its socket, and the client resumes.
 */
export class Relay {
  readonly #tunnels = new Map<string, Tunnel>();
  #count = 0;
  #stopListening: (() => void) | undefined;

  constructor(
    private readonly context: Context,
    private readonly accept: (socket: Socket) => void,
  ) {}

  /** Any host can run a session, so workers stand in if the release in charge has no gateway. */
  get targets(): Heartbeat[] {
    const serving = this.context.releases.incumbents.filter(({ state }) => state === 'Serving');
    const gateways = serving.filter(({ roles }) => roles.includes('gateway'));
    return gateways.length > 0 ? gateways : serving;
  }

  start(): void {
    const { id, listen } = this.context;
    this.#stopListening = listen<Packet>(subjects.relay(id), (packet) => this.#receive(packet));
  }

  forward(socket: Socket): void {
    const { id: self, maxClients, random } = this.context;
    const { targets } = this;
    if (targets.length === 0 || this.#tunnels.size >= maxClients) return socket.close();
    const id = `${self} ${++this.#count}`;
    const send = this.#open(id, targets[Math.floor(random() * targets.length)].id, ([type, value]) => {
      if (type === 'bytes') socket.send(value);
      else if (type === 'ping') socket.ping();
      else if (type === 'admitGuest') void admit().catch(() => send(['admitted', false]));
      if (type === 'close' || socket.bufferedBytes > maxBufferedBytes) socket.close();
    });
    const admit = async (): Promise<void> => send(['admitted', await socket.admitGuest()]);
    send(['open']);
    socket.listen({
      message: (bytes) => send(['bytes', bytes]),
      pong: () => send(['pong']),
      closed: () => send(['close']),
    });
  }

  /** Call it once a heartbeat. */
  poll(): void {
    const { others } = this.context.releases;
    for (const [id, { peer }] of this.#tunnels) if (others.beatOf(peer) && others.isDead(peer)) this.#cut(id);
  }

  stop(): void {
    this.#stopListening?.();
    for (const id of this.#tunnels.keys()) this.#cut(id);
  }

  #receive([from, id, number, event]: Packet): void {
    if (event[0] === 'open' && !this.#tunnels.has(id)) this.#answer(from, id);
    const tunnel = this.#tunnels.get(id);
    if (!tunnel || number <= tunnel.received) return;
    if (number > ++tunnel.received || event[0] === 'close') this.#cut(id);
    else tunnel.hear(event);
  }

  #answer(peer: string, id: string): void {
    let listener: SocketListener | undefined;
    let admitted: ((isAdmitted: boolean) => void) | undefined;
    const send = this.#open(id, peer, ([type, value]) => {
      if (type === 'bytes') listener?.message(value);
      else if (type === 'pong') listener?.pong();
      else if (type === 'admitted') admitted?.(value);
      else if (type === 'close') listener?.closed();
    });
    this.accept({
      bufferedBytes: 0,
      admitGuest: () =>
        new Promise((resolve) => {
          admitted = resolve;
          send(['admitGuest']);
        }),
      listen: (given) => (listener = given),
      send: (bytes) => send(['bytes', bytes]),
      ping: () => send(['ping']),
      close: () => send(['close']),
    });
  }

  #open(id: string, peer: string, hear: Tunnel['hear']): (event: Event) => void {
    this.#tunnels.set(id, { peer, sent: 0, received: 0, hear });
    return (event) => this.#send(id, event);
  }

  #send(id: string, event: Event): void {
    const tunnel = this.#tunnels.get(id);
    if (!tunnel) return;
    if (event[0] === 'close') this.#tunnels.delete(id);
    this.context.publish(subjects.relay(tunnel.peer), [this.context.id, id, ++tunnel.sent, event] satisfies Packet);
  }

  #cut(id: string): void {
    const tunnel = this.#tunnels.get(id)!;
    this.#send(id, ['close']);
    tunnel.hear(['close']);
  }
}
