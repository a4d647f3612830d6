import type { ActorKey } from '../../runtime/base/actor-key.ts';
import { messageOf } from '../../runtime/base/error.ts';
import { limits } from '../../runtime/base/limits.ts';
import type { Input } from '../../runtime/entity/record.ts';
import type { Replica } from '../../runtime/replication/replica.ts';
import { homeOf } from '../../runtime/schema/entity-id.ts';
import { parse } from '../../runtime/schema/validate.ts';
import type { Command, Play, Signal } from '../../runtime/simulation/signal.ts';
import { maxClientMessageBytes } from '../../transport/wire/play-protocol.ts';
import type { HostContext } from '../shared/host-context.ts';
import { CommandQueue } from './command-queue.ts';
import type { Login } from './login.ts';
import type { ConnectionListener, PlayerConnection } from './player-connection.ts';
import { Viewer, type ViewerContext } from './viewer.ts';
import { Warming } from './warming.ts';

export type ControllerContext = ViewerContext & Pick<HostContext, 'send' | 'senders' | 'time'>;

const keepAliveMs = 900;
/** How soon a command, a logout or a new input is repeated, in case the bus lost it. */
const repeatMs = 200;
/** An input sent as the pawn changes container is lost with it, so the last few are sent again, if small. */
const inputsKept = 8;
/** The limit for unanswered commands. Seamline's client keeps to a fraction of it. */
const maxCommandBytes = 1024 * 1024;
/** The limit for announcements that wait for the welcome. */
const maxEarlyBytes = 1024 * 1024;
/** A welcome waits for the streams around the pawn, but not for one that is down. */
const viewWaitMs = 500;

interface Credentials {
  readonly pawn: string;
  readonly login: number;
  readonly client: string;
}

/** A logged-in client at the controls of its pawn: what it sends goes to the pawn's container, wherever that is. */
export class PlayerController implements ConnectionListener {
  readonly connection: PlayerConnection;
  readonly #viewer: Viewer;
  readonly #warming: Warming;
  readonly #inputs: Input[] = [];
  readonly #commands: CommandQueue;
  #inputCount = 0;
  #replica: Replica | undefined;
  /** As it was last sent. */
  #presence: Play['presence'] = 'connected';
  #repeatAt = 0;
  #seenAt: number | undefined;
  #isWelcome = false;
  #isLeaving = false;
  /** From before the welcome, such as those that the pawn's `login` made. */
  readonly #announcements: Uint8Array[] = [];
  #announcedBytes = 0;

  /** `reportedAt` gives the pawn's container by its last location update, for when no stream here has it. */
  constructor(
    private readonly context: ControllerContext,
    private readonly login: Login,
    private readonly credentials: Credentials,
    private readonly reportedAt: () => ActorKey | undefined,
    private readonly tell: (type: 'logout' | 'disconnected') => void,
  ) {
    this.connection = login.connection;
    this.#commands = new CommandQueue(login.confirmed);
    this.#viewer = new Viewer(context, credentials.pawn, login.identity, login.connection);
    this.#warming = new Warming(context, credentials.pawn, credentials.login, login.connection, this.#viewer);
    context.replicas.followed.add(credentials.pawn);
    login.connection.listener = this;
    this.#viewer.seek(this.#targets());
  }

  /** Whether a stream on this host has the pawn. */
  get hasPawn(): boolean {
    return this.#replica !== undefined && !this.#replica.isLost;
  }

  /** Whether the pawn, and what is around it, can be shown. */
  isEmbodied(now: number): boolean {
    if (!this.#replica) return false;
    this.#seenAt ??= now;
    return (this.#viewer.isSynced && this.#viewer.watchList.isSettled) || now - this.#seenAt > viewWaitMs;
  }

  welcome(): void {
    if (this.#isWelcome) return;
    this.#isWelcome = true;
    const { identity, token, began } = this.login;
    const { tickRate } = this.context.game.world;
    this.connection.welcome({ type: 'welcome', identity, token, began, pawn: this.credentials.pawn, tickRate });
    for (const notice of this.#announcements.splice(0)) this.connection.send(notice);
  }

  /** Call it before each frame. A new replica means a new container or a new owner, which may have missed things. */
  follow(): void {
    const known = this.#replica;
    const replica = known && known.slot >= 0 && !known.gone ? known : this.context.replicas.find(this.credentials.pawn);
    const isNew = replica !== this.#replica;
    this.#replica = replica;
    if (replica) this.#viewer.setSight(replica.sight);
    if (isNew || replica?.isLost) this.#viewer.seek(this.#targets());
    if (isNew && replica) this.#repeat();
  }

  frame(tick: number, now: number): void {
    if (this.#isWelcome) this.#viewer.frame(tick, now, this.#replica);
    else this.#viewer.wait(tick, this.#replica);
    this.#warming.advance();
  }

  /** The pawn's container is told at the next poll. */
  setLeaving(isLeaving: boolean): void {
    this.#isLeaving = isLeaving;
  }

  poll(now: number): void {
    const before = this.#presence;
    this.#presence = this.#isLeaving ? 'leaving' : this.connection.isStalled(now) ? 'away' : 'connected';
    if (!this.hasPawn) this.#viewer.seek(this.#targets());
    if (now >= this.#repeatAt || before !== this.#presence) this.#repeat();
    this.#warming.poll(now);
  }

  message(message: Parameters<ConnectionListener['message']>[0], bytes: number): void {
    if (message[0] === 'input') this.#takeInput(message[1], message[2], bytes);
    else if (message[0] === 'command')
      this.#takeCommand([message[1], message[4], message[5], message[3]], bytes, message[2]);
    else if (message[0] === 'ping') this.#pong(message[1]);
    else if (message[0] === 'warm') this.#warming.answered(message[1], message[2]);
    else this.tell('logout');
  }

  closed(): void {
    this.tell('disconnected');
  }

  hear(signal: Extract<Signal, { type: 'done' | 'lost' | 'warm' }>): void {
    if (signal.type === 'warm') return this.#warming.asked(signal);
    if (signal.client !== this.credentials.client) return;
    if (signal.type === 'done') {
      const outcomes = this.#commands.settle(signal.outcomes);
      if (outcomes.length > 0) this.connection.notify({ type: 'done', outcomes });
    } else if (this.#commands.writeOff(signal.last)) {
      this.connection.notify({ type: 'lost', first: signal.first, last: signal.last });
      this.#repeat();
    }
  }

  /** For when a container has just come up, and has none of what was sent while it was changing hands. */
  resendTo(key: ActorKey): void {
    if (this.#targets()[0] === key) this.#repeat();
  }

  /** Announcements are not kept for a client that is not reading. */
  announce(notice: Uint8Array): void {
    if (this.connection.isStalled(this.context.clock.now())) return;
    if (this.#isWelcome) return this.connection.send(notice);
    this.#announcements.push(notice);
    this.#announcedBytes += notice.length;
    while (this.#announcedBytes > maxEarlyBytes) this.#announcedBytes -= this.#announcements.shift()!.length;
  }

  close(): void {
    if (this.#presence === 'connected') this.#presence = 'away';
    this.#play({ claims: this.login.claims });
    this.connection.listener = undefined;
    this.context.replicas.followed.delete(this.credentials.pawn);
    this.#viewer.close();
  }

  #pong(sentAt: number): void {
    const { clock, time } = this.context;
    if (!this.connection.isStalled(clock.now())) this.connection.notify({ type: 'pong', sentAt, time: time.now() });
  }

  #takeInput(tick: number, given: unknown, bytes: number): void {
    const { game, loop, clock } = this.context;
    let value: unknown;
    try {
      value = parse(game.world.pawn!.input, given, 'input');
    } catch (error) {
      return this.connection.notify({ type: 'badInput', message: messageOf(error) });
    }
    // An input for the distant future would hold up those behind it.
    const input: Input = [++this.#inputCount, Math.min(tick, loop.tick + game.world.tickRate), value];
    if (bytes > maxClientMessageBytes / inputsKept) this.#inputs.length = 0;
    if (this.#inputs.push(input) > inputsKept) this.#inputs.shift();
    this.#play({ inputs: this.#inputs.slice(-2) });
    this.#repeatAt = Math.min(this.#repeatAt, clock.now() + repeatMs);
  }

  #takeCommand(command: Command, bytes: number, confirmed: number): void {
    const { commandsInFlight } = limits;
    if (this.#commands.length >= commandsInFlight)
      return this.connection.close('RateLimited', `The client has more than ${commandsInFlight} commands unanswered.`);
    if (this.#commands.bytes + bytes > maxCommandBytes)
      return this.connection.close('Busy', `The client has over ${maxCommandBytes} bytes of commands unanswered.`);
    this.#commands.add(command, bytes, confirmed);
    this.#play({ commands: [command] });
    this.#repeatAt = Math.min(this.#repeatAt, this.context.clock.now() + repeatMs);
  }

  #repeat(): void {
    const hasCommands = this.#commands.length > 0;
    const { tick } = this.context.loop;
    // A pawn that has let go of the controls would otherwise play old inputs through again.
    while (this.#inputs.length > 1 && this.#inputs[1][1] < tick - inputsKept) this.#inputs.shift();
    this.#play({
      claims: this.login.claims,
      inputs: [...this.#inputs],
      gone: this.#viewer.watchList.gone,
      commands: hasCommands && this.#presence === 'connected' ? this.#commands.oldest : undefined,
    });
    this.#repeatAt = this.context.clock.now() + (hasCommands || this.#presence === 'leaving' ? repeatMs : keepAliveMs);
  }

  #play(news: Pick<Play, 'claims' | 'inputs' | 'commands' | 'gone'>): void {
    const { pawn: id, login, client } = this.credentials;
    const { confirmed, answered, writtenOff } = this.#commands;
    const [target] = this.#targets();
    if (!target) return;
    const presence = this.#presence;
    const play: Play = { type: 'play', id, login, client, presence, confirmed, answered, writtenOff, ...news };
    if (news.claims) this.context.senders.add(target, homeOf(this.context.game.world, id));
    this.context.send(target, play);
  }

  /** Where the pawn may be, the likeliest first. */
  #targets(): ActorKey[] {
    const replica = this.#replica;
    const { replicas } = this.context;
    if (replica && !replica.isLost) return [replica.place.key];
    return [replica && replicas.destinationOf(replica), this.reportedAt()].filter((key) => key !== undefined);
  }
}
