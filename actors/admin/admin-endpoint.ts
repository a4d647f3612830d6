import { parseAddress } from '../../runtime/base/address.ts';
import { choices, choose, quote, SeamlineError, valueOf } from '../../runtime/base/error.ts';
import { checkFields, checkName, checkNumber } from '../../runtime/base/value.ts';
import type { Heartbeat } from '../../runtime/placement/failure-detector.ts';
import { checkId } from '../../runtime/schema/entity-id.ts';
import type { AskOptions } from '../../runtime/schema/protocol.ts';
import { timeoutMsOf } from '../../transport/admin/line.ts';
import { sleep } from '../../transport/clock/clock.ts';
import { checkInterest, checkPrefix, EventPublisher, interestSeconds } from './event-publisher.ts';
import { find, findLoaded } from './find.ts';
import { HostRpc } from './host-rpc.ts';
import { joinMaps, mapHost } from './map.ts';
import type { ObservedHost } from './observed-host.ts';
import { peek, type Peekable } from './peek.ts';
import { mergeProblems, type ProblemLog } from './problem-log.ts';
import { costsBetween, read, type Reading } from './profile.ts';
import type {
  About,
  Found,
  HandlerCost,
  Interest,
  Match,
  ProblemGroup,
  Problems,
  ScopeMap,
  Subscribed,
} from './protocol.ts';

/** A question to all hosts waits no longer for one that may have died. */
const broadcastMs = 500;
const maxProfileSeconds = 60;

/** Extends an `UnknownName` error with the messages that a layer above the actor adds. */
export function withMoreChoices(error: unknown, names: readonly string[]): unknown {
  if (!(error instanceof SeamlineError) || error.code !== 'UnknownName' || names.length === 0) return error;
  const isAboutName = / is not a message of .*\.$/.test(error.message);
  const more = names.map(quote).join(', ');
  return isAboutName ? new SeamlineError(error.code, `${error.message.slice(0, -1)}, ${more}.`) : error;
}

/** Where scripts' asks come into the mesh. It answers the operators' messages, and passes on the rest. */
export class AdminEndpoint {
  readonly events: EventPublisher;
  readonly #rpc: HostRpc;
  readonly #meshMessages = new Map<string, (payload: unknown, timeoutMs: number) => unknown>([
    ['sys.about', () => this.#about()],
    ['sys.map', (payload) => this.#map(payload ?? {})],
    ['sys.peek', (payload) => this.#peek(payload)],
    ['sys.subscribe', (payload) => this.#subscribe(payload)],
    ['sys.find', (payload, timeoutMs) => this.#find(payload, timeoutMs)],
    ['sys.problems', () => this.#problems()],
    ['sys.clearProblems', () => this.#callAll('sys.clearProblems', null).then(() => {})],
    ['sys.profile', (payload, timeoutMs) => this.#profile(payload ?? {}, timeoutMs)],
    ['sys.query', (payload, timeoutMs) => this.node.context.search.query(payload, timeoutMs)],
    ['sys.reindex', (_, timeoutMs) => this.node.context.search.rebuild(timeoutMs)],
  ]);

  constructor(
    private readonly node: ObservedHost,
    log: ProblemLog,
  ) {
    const { profiler, id, clock } = node.context;
    const events = (this.events = new EventPublisher(node));
    const answers = new Map<string, (payload: never) => unknown>([
      ['sys.actors', (prefix: string) => events.inspector.list(prefix)],
      ['sys.map', (scopeKey: string) => mapHost(node.work.simulations, scopeKey)],
      ['sys.peek', (address: Peekable) => peek(node.work.simulations, address)],
      ['sys.subscribe', (interest: Required<Interest>) => events.renew(interest)],
      ['sys.find', (text: string) => findLoaded(node.work.simulations, text)],
      ['sys.problems', () => [log.id, log.list(node.name)]],
      ['sys.clearProblems', () => log.clear()],
      ['sys.profile', (keepOnMs: number) => read(profiler, id, clock.now(), keepOnMs)],
    ]);
    this.#rpc = new HostRpc(node.context, (name, payload) => choose(answers, name, 'a question')(payload as never));
  }

  async ask(to: string, name: string, payload?: unknown, options: AskOptions = {}): Promise<unknown> {
    const address = parseAddress(to);
    const timeoutMs = timeoutMsOf(options);
    const own = address.type === 'mesh' ? this.#meshMessages.get(name) : undefined;
    if (own) return own(payload, timeoutMs);
    if (address.type === 'host' && name === 'sys.actors') return this.#actors(address.name, payload ?? {}, timeoutMs);
    return this.node.asker.ask(to, name, payload, options).catch((error: unknown) => {
      const more = address.type === 'mesh' ? this.#meshMessages.keys() : address.type === 'host' ? ['sys.actors'] : [];
      throw withMoreChoices(error, [...more]);
    });
  }

  stop(): void {
    this.events.stop();
    this.node.context.profiler.stop();
    this.#rpc.stop();
  }

  /** Those of other releases too, so that a patch's standby is seen, and its own console shows the mesh. */
  get #hosts(): Heartbeat[] {
    const { detector, releases } = this.node.context;
    return [...detector.alive, ...releases.others.alive];
  }

  #about(): About {
    const { tickRate, pawn, kinds } = this.node.context.game.world;
    const messages = [...kinds.values()].map((kind) => [kind.name, [...kind.messages.keys()]] as const);
    return { tickRate, pawn: pawn?.name ?? null, kinds: Object.fromEntries(messages), dev: false };
  }

  async #actors(name: string, payload: unknown, timeoutMs: number): Promise<unknown> {
    const prefix = checkPrefix(checkFields(payload, 'The payload', ['address']).address);
    const host = this.#hosts.findLast((beat) => beat.name === name) ?? this.node.context.detector.named(name);
    return valueOf(await this.#rpc.call(host, 'sys.actors', prefix, timeoutMs));
  }

  async #map(payload: unknown): Promise<ScopeMap> {
    const { placement } = this.node.context;
    const { scopeKey: given = '' } = checkFields(payload, 'The payload', ['scopeKey']);
    const scopeKey = given === '' ? '' : checkName(given, 'scopeKey');
    if ((await this.#learn(() => placement.knows(scopeKey))) && !placement.hasScope(scopeKey)) {
      const known = new Set([...placement.places.values()].map((place) => place.scopeKey));
      throw new SeamlineError('NotFound', `There is no scope ${quote(scopeKey)}. ${choices(known)}`);
    }
    return joinMaps(placement, scopeKey, (await this.#callAll('sys.map', scopeKey)) as ScopeMap[]);
  }

  async #peek(payload: unknown): Promise<unknown> {
    const address = parseAddress(checkFields(payload, 'The payload', ['address']).address);
    if (!['container', 'entity', 'portal'].includes(address.type)) {
      const message = `sys.peek takes a container, an entity or a portal. Send a ${address.type} sys.describe.`;
      throw new SeamlineError('BadAddress', message);
    }
    const { game, placement } = this.node.context;
    const { name } = address as Peekable;
    if (address.type === 'entity') checkId(game.world, name, 'What follows "entity/"');
    const [description = null] = await this.#callAll('sys.peek', address);
    if (description !== null || address.type === 'entity') return description;
    if (!(await this.#learn(() => placement.knowsId(name)))) return null;
    const place = placement.byId(name);
    if (!place)
      throw new SeamlineError(
        'NotFound',
        `There is no container ${quote(name)}. ${choices(game.world.containers.keys())}`,
      );
    if (address.type === 'portal')
      choose(
        new Map(placement.added.portalsOf(place).map((portal) => [portal.id, portal])),
        address.portal,
        `a portal of ${quote(name)}`,
      );
    return null;
  }

  /** A host is sent an instance's rows only once it has looked for them, and a standby is sent none. */
  async #learn(knows: () => boolean): Promise<boolean> {
    if (!this.node.context.releases.isInCharge) return false;
    for (let tries = 0; tries < 100 && !knows(); tries++) await sleep(this.node.context.clock, 20);
    return knows();
  }

  #find(payload: unknown, timeoutMs: number): Promise<Found> {
    const text = checkName(checkFields(payload, 'The payload', ['text']).text, 'text');
    return find(this.node, text, this.#callAll('sys.find', text) as Promise<Match[]>, timeoutMs);
  }

  async #problems(): Promise<Problems> {
    // The hosts of one process share a log.
    const logs = new Map<string, ProblemGroup[]>();
    const silent: string[] = [];
    for (const { host, isSilent, value } of await this.#broadcast('sys.problems', null)) {
      if (isSilent) silent.push(host.name);
      else logs.set(...(value as [string, ProblemGroup[]]));
    }
    return { problems: mergeProblems([...logs.values()].flat()), silent };
  }

  async #profile(payload: unknown, timeoutMs: number): Promise<HandlerCost[]> {
    const { seconds = 1 } = checkFields(payload, 'The payload', ['seconds']);
    const ms = 1000 * checkNumber(seconds, 'seconds', 0.1, maxProfileSeconds);
    if (ms >= timeoutMs)
      throw new SeamlineError('BadValue', `To profile for ${ms / 1000} s, give the ask a longer timeoutSeconds.`);
    const before = await this.#callAll('sys.profile', ms + 2 * broadcastMs);
    await sleep(this.node.context.clock, ms);
    return costsBetween(before as Reading[], (await this.#callAll('sys.profile', 0)) as Reading[]);
  }

  #broadcast(name: string, payload: unknown): Promise<{ host: Heartbeat; isSilent: boolean; value: unknown }[]> {
    const calls = this.#hosts.map(async (host) => {
      const outcome = await this.#rpc.call(host, name, payload, broadcastMs);
      const isSilent = outcome.error?.code === 'Timeout';
      return { host, isSilent, value: isSilent ? null : valueOf(outcome) };
    });
    return Promise.all(calls);
  }

  /** The answers of the hosts that have one in time. */
  async #callAll(name: string, payload: unknown): Promise<unknown[]> {
    return (await this.#broadcast(name, payload)).flatMap(({ value }) => value ?? []);
  }

  async #subscribe(payload: unknown): Promise<Subscribed> {
    const answers = await this.#broadcast('sys.subscribe', checkInterest(payload));
    const hosts = answers.map(({ host, value }) => ({ name: host.name, id: host.id, number: value as number | null }));
    return { seconds: interestSeconds, hosts };
  }
}
