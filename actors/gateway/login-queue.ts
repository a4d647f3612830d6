import { sessionKey } from '../../runtime/base/actor-key.ts';
import { limits } from '../../runtime/base/limits.ts';
import { fullLoad } from '../../runtime/placement/capacity.ts';
import { isPlayer } from '../../runtime/session/session-state.ts';
import type { Hello } from '../../transport/wire/play-protocol.ts';
import type { Login } from '../session/login.ts';
import type { HostContext } from '../shared/host-context.ts';
import type { Connection } from './connection.ts';
import { issueTicket, readTicket, ticketMs } from './queue-ticket.ts';

export type QueueContext = Pick<
  HostContext,
  'address' | 'maxClients' | 'capacity' | 'clock' | 'time' | 'journals' | 'placement' | 'report'
>;

export type Arrival = Login & { readonly connection: Connection };

interface Waiter {
  readonly login: Arrival;
  /** In mesh time. It orders the queue. */
  readonly since: number;
  tellAt: number;
  ticketAt: number;
  /** From when it may be sent to look for a gateway that has seats. */
  readonly lookAt: number;
}

/** A client takes its gateway for gone after 3.5 s of silence. */
const tellMs = 1500;
/** How long the place of one whose socket has closed is kept. */
const keptMs = 30_000;
const look = { firstMs: 1000, againMs: 20_000, atOnce: 100 };
/** The queue fills what room there is over this long, since a newcomer's cost takes a few seconds to show. */
const fillSeconds = 10;
const minLoginsPerSecond = 2;
/** That least rate doubles in this time while the mesh stays half idle, or players who stay briefly would never clear a queue. */
const doublingSeconds = 4;
/** A queue that comes and goes within this is logged as one. */
const quietMs = 10_000;

/** Holds new logins, oldest first, while the mesh is full or this gateway has `maxClients`. */
export class LoginQueue {
  readonly #seated = new Set<Connection>();
  readonly #waiters: Waiter[] = [];
  readonly #byClient = new Map<string, Connection>();
  /** By client, in the order that they left. */
  readonly #absent = new Map<string, { since: number; until: number }>();
  /** The clients whose journals are being read, each with the function that gives that up. */
  readonly #checks = new Map<Connection, () => void>();
  #credit = 0;
  #idleSeconds = 0;
  #polledAt = 0;
  #usedAt: number | undefined;
  /** The mesh has been full since this queue formed, so it is not filled to the brim again. */
  #isWary = false;

  constructor(
    private readonly context: QueueContext,
    private readonly admit: (login: Login) => void,
  ) {}

  get length(): number {
    return this.#waiters.length;
  }

  /** Lets the client in, now or in its turn. */
  async enter(login: Arrival, hello: Hello): Promise<void> {
    const isOpen = this.#waiters.length === 0 && this.#hasSeat && !this.context.capacity.room.isFull;
    if (isOpen || (await this.#isPlaying(login))) this.#seat(login);
    else if (login.connection.isOpen) this.#enqueue(login, hello);
  }

  /** Call it when any connection ends. */
  leave(connection: Connection): void {
    this.#seated.delete(connection);
    this.#checks.get(connection)?.();
    if (!connection.isQueued) return;
    const index = this.#waiters.findIndex(({ login }) => login.connection === connection);
    const [{ login, since }] = this.#waiters.splice(index, 1);
    this.#byClient.delete(login.client);
    this.#absent.delete(login.client);
    this.#absent.set(login.client, { since, until: this.context.clock.now() + keptMs });
  }

  poll(now: number): void {
    const seconds = Math.min(1, (now - this.#polledAt) / 1000);
    this.#polledAt = now;
    for (const [client, { until }] of this.#absent) {
      if (until > now && this.#absent.size <= limits.queuedLogins) break;
      this.#absent.delete(client);
    }
    this.#log(now);
    const { isFull, load, freeSeats } = this.context.capacity.room;
    if (this.#waiters.length === 0 || !this.#hasSeat || isFull || load >= fullLoad / 2) this.#idleSeconds = 0;
    else this.#idleSeconds += seconds;
    if (this.#waiters.length === 0) return void (this.#isWary = false);
    this.#letIn(seconds);
    this.#waiters.forEach((waiter, index) => now >= waiter.tellAt && this.#tell(waiter, index + 1, now));
    if (isFull || this.#hasSeat) return;
    for (const { login, lookAt } of this.#waiters.slice(0, Math.min(freeSeats, look.atOnce)))
      if (now >= lookAt) login.connection.close('Busy', 'This gateway is full, and another has room.');
  }

  get #hasSeat(): boolean {
    return this.#seated.size < this.context.maxClients;
  }

  /** Only the journal can tell, since any client can claim to be coming back. */
  async #isPlaying({ identity, client, connection }: Arrival): Promise<boolean> {
    const journal = this.context.journals.open(sessionKey(identity));
    this.#checks.set(connection, () => journal.close());
    try {
      return isPlayer(await journal.read(), client);
    } catch (error) {
      if (connection.isOpen) throw error;
      return false;
    } finally {
      this.#checks.delete(connection);
    }
  }

  #seat(login: Arrival): void {
    if (!login.connection.isOpen) return;
    this.#seated.add(login.connection);
    this.#absent.delete(login.client);
    this.admit(login);
  }

  #enqueue(login: Arrival, { ticket }: Hello): void {
    const { clock, time, placement } = this.context;
    const { client, connection } = login;
    // Its last socket may be half open.
    this.#byClient.get(client)?.close('Moved', 'The client has come back on another socket.');
    const waiters = this.#waiters;
    const kept = this.#absent.get(client)?.since;
    const proven =
      ticket === undefined ? undefined : readTicket(placement.signingKeys.current.secret, client, ticket, time.now());
    const since = kept ?? proven ?? (login.resume ? time.now() : login.began);
    const index = waiters.findLastIndex((other) => other.since <= since) + 1;
    if (waiters.length >= limits.queuedLogins) {
      const last = index === waiters.length ? connection : waiters.at(-1)!.login.connection;
      last.close('Busy', `The world is full, and so is the queue of ${limits.queuedLogins} logins. Try again later.`);
      if (last === connection) return;
    }
    const now = clock.now();
    const lookAt = now + (kept === undefined ? look.firstMs : look.againMs);
    const waiter = { login, since, tellAt: 0, ticketAt: 0, lookAt };
    waiters.splice(index, 0, waiter);
    this.#byClient.set(client, connection);
    connection.setQueued(true);
    this.#tell(waiter, index + 1, now);
  }

  #letIn(seconds: number): void {
    const { isFull, load } = this.context.capacity.room;
    this.#isWary ||= isFull;
    if (isFull || !this.#hasSeat || (this.#isWary && load >= fullLoad)) return void (this.#credit = 0);
    // By how much this gateway's clients could grow, if each cost what those who are playing do.
    const growth = Math.min(2, Math.max(0.1, fullLoad / Math.max(0.01, load) - 1));
    const doublings = Math.max(0, this.#idleSeconds - fillSeconds) / doublingSeconds;
    const least = Math.min(limits.queuedLogins, minLoginsPerSecond * 2 ** doublings);
    this.#credit += seconds * Math.max(least, (growth * this.#seated.size) / fillSeconds);
    for (; this.#credit >= 1 && this.#hasSeat && this.#waiters.length > 0; this.#credit--) {
      const { login } = this.#waiters.shift()!;
      this.#byClient.delete(login.client);
      login.connection.setQueued(false);
      try {
        this.#seat(login);
      } catch (error) {
        login.connection.fail(error);
      }
    }
    this.#credit %= 1;
  }

  #tell(waiter: Waiter, position: number, now: number): void {
    const { placement, time } = this.context;
    const { client, connection, token } = waiter.login;
    waiter.tellAt = now + tellMs;
    if (now < waiter.ticketAt) return connection.notify({ type: 'queued', position });
    waiter.ticketAt = now + ticketMs / 3;
    const ticket = issueTicket(placement.signingKeys.current.secret, client, waiter.since, time.now());
    // A guest that has to dial again must not count as another new one.
    connection.notify({ type: 'queued', position, ticket, token });
  }

  /** The coordinator speaks for a mesh that is full. */
  #log(now: number): void {
    const { report, address, maxClients } = this.context;
    if (this.#waiters.length > 0 && (this.#usedAt !== undefined || !this.#hasSeat)) {
      const message = `This gateway has its limit of ${maxClients} clients, so new logins wait in a queue. Add hosts, or raise maxClients.`;
      if (this.#usedAt === undefined) report('warn', address, message);
      this.#usedAt = now;
    } else if (now - (this.#usedAt ?? now) > quietMs) {
      this.#usedAt = undefined;
      report('warn', address, 'No login waits at this gateway any more.');
    }
  }
}
