import { type ActorKey, coordinatorKey, isSessionKey, isShardKey, sessionKey } from '../../runtime/base/actor-key.ts';
import { address as addressOf, type Address, parseAddress } from '../../runtime/base/address.ts';
import { failure, type Outcome, quote, SeamlineError, valueOf } from '../../runtime/base/error.ts';
import { checkName, seal } from '../../runtime/base/value.ts';
import { heirHop, heirOf } from '../../runtime/messaging/orphans.ts';
import { checkId, homeOf, kindOf } from '../../runtime/schema/entity-id.ts';
import type { WorldModel } from '../../runtime/schema/model.ts';
import type { AskOptions } from '../../runtime/schema/protocol.ts';
import type { Whereabouts } from '../../runtime/simulation/locator.ts';
import { describeUnborn, notFound } from '../../runtime/simulation/requests.ts';
import { departureMs } from '../../runtime/simulation/siblings.ts';
import type { Ask } from '../../runtime/simulation/signal.ts';
import { timeoutMsOf } from '../../transport/admin/line.ts';
import { subjects } from '../../transport/bus/subjects.ts';
import { Cleanup } from './cleanup.ts';
import type { HostContext } from './host-context.ts';
import { isShare, joinShares } from './join-shares.ts';
import { hostKey, type Reply } from './reply.ts';

type Context = Pick<
  HostContext,
  'id' | 'game' | 'clock' | 'activator' | 'listen' | 'send' | 'detector' | 'placement' | 'placementChanged' | 'up'
>;

const resendMs = 300;
/** How soon to ask again for an entity that is between two containers. */
const transitMs = 10;
const maxUnsettled = 10_000;

interface Pending extends Pick<Ask, 'id' | 'address' | 'name' | 'payload'> {
  readonly text: string;
  readonly key: string | undefined;
  readonly deadline: number;
  readonly wakesSessions: boolean;
  readonly settle: (outcome: Outcome) => void;
  first: ActorKey;
  target: ActorKey;
  hop: number;
  timer?: unknown;
}

/** What a shard that has never held anything would answer, for the asks that only read. */
function outcomeIfUnused(world: WorldModel, address: Address, name: string): Outcome | undefined {
  if (address.type === 'entity' && name === 'sys.describe') {
    // The shard may be the heir of a home that is gone.
    const kind = world.kinds.get(kindOf(address.name))!;
    return kind.keyed ? describeUnborn(kind, address.name) : notFound(address.name);
  }
  return address.type === 'container' && ['sys.entities', 'sys.deadLetters'].includes(name) ? { value: [] } : undefined;
}

/** Carries a script's ask to its actor, following an entity and sending again until there is an answer. */
export class Asker {
  readonly #pending = new Map<number, Pending>();
  readonly #cleanup = new Cleanup();
  #count = 0;
  #isStopped = false;

  constructor(private readonly context: Context) {
    const resendTo = (isFor: (key: ActorKey) => boolean): void => {
      for (const pending of this.#pending.values()) if (isFor(pending.target)) this.#send(pending);
    };
    this.#cleanup.add(
      context.listen<Reply>(subjects.replies(context.id), (message) => this.#hear(message)),
      context.up.listen((key) => resendTo((target) => target === key)),
      context.placementChanged.listen(({ leases }) =>
        resendTo((target) => leases.has(target) && !context.placement.leases.get(target)?.host),
      ),
    );
  }

  get isIdle(): boolean {
    return this.#pending.size === 0;
  }

  async ask(text: unknown, name: unknown, payload?: unknown, options: AskOptions = {}): Promise<unknown> {
    const { clock, game } = this.context;
    const askedAt = clock.now();
    const answer = await this.#ask(text, name, payload, options, true);
    if (!(text as string).startsWith('container/') || !isShare(answer)) return answer;
    const { timeoutSeconds = 10 } = options;
    const rest = (): AskOptions => ({
      timeoutSeconds: Math.max(0.001, timeoutSeconds - (clock.now() - askedAt) / 1000),
    });
    const whole = await joinShares(name as string, answer, game.world.pawn?.name, (to, what, detail) =>
      this.#ask(to, what, detail, rest(), true),
    );
    return clock.now() - askedAt < departureMs ? whole : this.ask(text, name, payload, rest());
  }

  /** Gives nothing if no answer came. Without `wakesSessions`, none comes for a player who has long logged out. */
  async locate(id: string, { timeoutSeconds = 10, wakesSessions = true } = {}): Promise<Whereabouts | undefined> {
    try {
      const at = await this.#ask(addressOf('entity', id), 'sys.locate', undefined, { timeoutSeconds }, wakesSessions);
      return { at: at as ActorKey };
    } catch (error) {
      const { code } = error as SeamlineError;
      return code === 'NotFound' ? 'gone' : code === 'Offline' ? 'offline' : undefined;
    }
  }

  async #ask(
    text: unknown,
    name: unknown,
    payload: unknown,
    options: AskOptions,
    wakesSessions: boolean,
  ): Promise<unknown> {
    if (this.#isStopped) throw new SeamlineError('Stopped', 'The host has stopped.');
    if (this.#pending.size >= maxUnsettled)
      throw new SeamlineError('LimitReached', `${maxUnsettled} asks are unanswered.`);
    const timeoutMs = timeoutMsOf(options);
    const { key } = options;
    const address = parseAddress(text);
    const first = address.type === 'session' && name === 'sys.erase' ? coordinatorKey : this.#firstStop(address);
    const details = {
      text: text as string,
      address,
      wakesSessions,
      name: checkName(name, "The message's name"),
      payload: seal(payload, 'The payload'),
      key: key === undefined ? undefined : checkName(key, 'key'),
      deadline: this.context.clock.now() + timeoutMs,
    };
    const outcome = await new Promise<Outcome>((settle) => {
      const pending: Pending = { ...details, id: ++this.#count, first, target: first, hop: 0, settle };
      this.#pending.set(pending.id, pending);
      this.#send(pending);
    });
    return valueOf(outcome);
  }

  stop(): void {
    this.#isStopped = true;
    this.#cleanup.run();
    const stopped = failure(
      new SeamlineError('Stopped', 'The host stopped before the answer came. The ask may have been applied.'),
    );
    for (const pending of this.#pending.values()) this.#settle(pending, stopped);
  }

  #firstStop(address: Address): ActorKey {
    const { game, placement, detector } = this.context;
    if (address.type === 'mesh' || address.type === 'scope') return coordinatorKey;
    const { type, name } = address;
    if (type === 'session') return sessionKey(name);
    if (type === 'entity') {
      checkId(game.world, name, 'What follows "entity/"');
      return homeOf(game.world, name);
    }
    if (type === 'host') return hostKey(detector.named(name).id);
    // A container may be newer than this host's placement view. The coordinator knows.
    return placement.byId(name)?.key ?? coordinatorKey;
  }

  #send(pending: Pending): void {
    const context = this.context;
    const { id, address, name, payload, key, target, hop } = pending;
    const quarantine = context.placement.leases.get(target)?.quarantine;
    const leftMs = pending.deadline - context.clock.now();
    if (quarantine) {
      const message = `The container ${quote(context.placement.places.get(target)?.name)} is quarantined: ${quarantine.reason}`;
      return this.#settle(pending, failure(new SeamlineError('Quarantined', message)));
    }
    if (leftMs <= 0) {
      const message = `${quote(pending.text)} did not answer ${name} in time. It may still be applied: give the ask a key to make a retry safe.`;
      return this.#settle(pending, failure(new SeamlineError('Timeout', message)));
    }
    const [floor] = this.#pending.keys();
    const ticket =
      key === undefined ? { asker: context.id, number: id, floor } : { asker: `key:${key}`, number: 0, floor: 0 };
    context.send(target, { type: 'ask', address, name, payload, ticket, hop, replyTo: context.id, id } satisfies Ask);
    this.#sendIn(pending, Math.min(resendMs, leftMs));
    if (target === coordinatorKey || address.type === 'host') return;
    const ifUnused = isShardKey(target) && outcomeIfUnused(context.game.world, address, name);
    if (ifUnused)
      return void context.activator.wakeIfUsed(target).then((isUsed) => isUsed || this.#settle(pending, ifUnused));
    if (isSessionKey(target) && !pending.wakesSessions) return;
    context.activator.wake(target);
    if (context.placement.places.has(target)) return;
    void context.activator.mayExist(target).then((exists) => {
      if (exists === true || address.type === 'mesh' || pending.target !== target) return;
      if (target !== pending.first || address.type === 'container' || address.type === 'portal') {
        if (isSessionKey(target) || !context.placement.knowsKey(target)) return;
        // Its instance has been removed since the ask was sent this way.
        pending.first = this.#firstStop(address);
        return this.#hear({ id, answer: { next: 'unknown' } });
      }
      if (exists === 'gone' && address.type === 'entity')
        return this.#hear({ id, answer: { next: { at: heirOf(target), epoch: heirHop } } });
      const never = new SeamlineError('NotFound', `${quote(address.name)} has never logged in.`);
      this.#settle(pending, address.type === 'session' ? failure(never) : notFound(address.name));
    });
  }

  #sendIn(pending: Pending, delayMs: number): void {
    const { clock } = this.context;
    clock.clearTimeout(pending.timer);
    pending.timer = clock.setTimeout(() => this.#send(pending), delayMs);
  }

  #hear({ id, answer }: Reply): void {
    const pending = this.#pending.get(id);
    if (!pending) return;
    if ('outcome' in answer) return this.#settle(pending, answer.outcome);
    if (answer.next === 'unknown') {
      pending.target = pending.first;
      pending.hop = 0;
      return this.#sendIn(pending, transitMs);
    }
    if (answer.next.epoch <= pending.hop) return;
    pending.target = answer.next.at;
    pending.hop = answer.next.epoch;
    this.#send(pending);
  }

  #settle(pending: Pending, outcome: Outcome): void {
    this.context.clock.clearTimeout(pending.timer);
    this.#pending.delete(pending.id);
    pending.settle(outcome);
  }
}
