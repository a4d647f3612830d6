import { parseAddress } from '../../runtime/base/address.ts';
import { choices, choose, quote, SeamlineError, valueOf } from '../../runtime/base/error.ts';
import { checkFields, checkName } from '../../runtime/base/value.ts';
import type { AskOptions } from '../../runtime/schema/protocol.ts';
import { timeoutMsOf } from '../../transport/admin/line.ts';
import { sleep } from '../../transport/clock/clock.ts';
import { Calls } from './calls.ts';
import { checkInterest, checkPrefix, Feed, interestSeconds } from './feed.ts';
import { joinMaps, mapHost } from './map.ts';
import type { ObservedHost } from './observed-host.ts';
import { peek, type Peekable } from './peek.ts';
import type { About, Interest, ScopeMap, Subscribed } from './protocol.ts';

/** A question to all hosts waits no longer for one that may have died. */
const rollCallMs = 500;

/** Extends an `UnknownName` error with the messages that a layer above the actor adds. */
export function withMoreChoices(error: unknown, names: readonly string[]): unknown {
  if (!(error instanceof SeamlineError) || error.code !== 'UnknownName' || names.length === 0) return error;
  const isAboutName = / is not a message of .*\.$/.test(error.message);
  const more = names.map(quote).join(', ');
  return isAboutName ? new SeamlineError(error.code, `${error.message.slice(0, -1)}, ${more}.`) : error;
}

/** Where scripts' asks come into the mesh. It answers the operators' messages, and passes on the rest. */
export class AdminEndpoint {
  readonly feed: Feed;
  readonly #calls: Calls;
  readonly #meshMessages = new Map<string, (payload: unknown, timeoutMs: number) => unknown>([
    ['sys.about', () => this.#about()],
    ['sys.map', (payload) => this.#map(payload)],
    ['sys.peek', (payload) => this.#peek(payload)],
    ['sys.subscribe', (payload) => this.#subscribe(payload)],
    ['sys.query', (payload, timeoutMs) => this.node.context.search.query(payload, timeoutMs)],
    ['sys.reindex', (_, timeoutMs) => this.node.context.search.rebuild(timeoutMs)],
  ]);

  constructor(private readonly node: ObservedHost) {
    const feed = (this.feed = new Feed(node));
    const answers = new Map<string, (payload: never) => unknown>([
      ['sys.actors', (prefix: string) => feed.inspector.list(prefix)],
      ['sys.map', (scopeKey: string) => mapHost(node.work.simulations, scopeKey)],
      ['sys.peek', (address: Peekable) => peek(node.work.simulations, address)],
      ['sys.subscribe', (interest: Required<Interest>) => feed.renew(interest)],
    ]);
    this.#calls = new Calls(node.context, (name, payload) => choose(answers, name, 'a question')(payload as never));
  }

  async ask(to: string, name: string, payload?: unknown, options: AskOptions = {}): Promise<unknown> {
    const address = parseAddress(to);
    const timeoutMs = timeoutMsOf(options);
    const own = address.type === 'mesh' ? this.#meshMessages.get(name) : undefined;
    if (own) return own(payload ?? {}, timeoutMs);
    if (address.type === 'host' && name === 'sys.actors') return this.#actors(address.name, payload ?? {}, timeoutMs);
    return this.node.asker.ask(to, name, payload, options).catch((error: unknown) => {
      const more = address.type === 'mesh' ? this.#meshMessages.keys() : address.type === 'host' ? ['sys.actors'] : [];
      throw withMoreChoices(error, [...more]);
    });
  }

  stop(): void {
    this.feed.stop();
    this.#calls.stop();
  }

  #about(): About {
    const { tickRate, pawn, kinds } = this.node.context.game.world;
    const messages = [...kinds.values()].map((kind) => [kind.name, [...kind.messages.keys()]] as const);
    return { tickRate, pawn: pawn?.name ?? null, kinds: Object.fromEntries(messages), dev: false };
  }

  async #actors(name: string, payload: unknown, timeoutMs: number): Promise<unknown> {
    const prefix = checkPrefix(checkFields(payload, 'The payload', ['address']).address);
    const host = this.node.context.detector.named(name);
    return valueOf(await this.#calls.call(host, 'sys.actors', prefix, timeoutMs));
  }

  async #map(payload: unknown): Promise<ScopeMap> {
    const { placement, clock } = this.node.context;
    const { scopeKey: given = '' } = checkFields(payload, 'The payload', ['scopeKey']);
    const scopeKey = given === '' ? '' : checkName(given, 'scopeKey');
    for (let tries = 0; tries < 100 && !placement.knows(scopeKey); tries++) await sleep(clock, 20);
    if (!placement.hasScope(scopeKey)) {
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
    return (await this.#callAll('sys.peek', address))[0] ?? null;
  }

  /** The answers of the hosts that have one in time. */
  async #callAll(name: string, payload: unknown): Promise<unknown[]> {
    const { alive } = this.node.context.detector;
    const outcomes = await Promise.all(alive.map((host) => this.#calls.call(host, name, payload, rollCallMs)));
    return outcomes.flatMap((outcome) => (outcome.error?.code === 'Timeout' ? [] : (valueOf(outcome) ?? [])));
  }

  async #subscribe(payload: unknown): Promise<Subscribed> {
    const interest = checkInterest(payload);
    const hosts = this.node.context.detector.alive.map(async (host) => {
      const outcome = await this.#calls.call(host, 'sys.subscribe', interest, rollCallMs);
      const number = outcome.error?.code === 'Timeout' ? null : (valueOf(outcome) as number);
      return { name: host.name, id: host.id, number };
    });
    return { seconds: interestSeconds, hosts: await Promise.all(hosts) };
  }
}
