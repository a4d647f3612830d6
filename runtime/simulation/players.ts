import { type ActorKey, isSessionKey } from '../base/actor-key.ts';
import { attempt, choose, failure, mustWait, type Outcome, SeamlineError } from '../base/error.ts';
import { firstBatch } from '../base/first-batch.ts';
import { limits } from '../base/limits.ts';
import { freeze } from '../base/value.ts';
import type { Entity } from '../entity/entity.ts';
import type { Goal, Input, Player } from '../entity/record.ts';
import { without } from '../entity/sight.ts';
import { homeOf } from '../schema/entity-id.ts';
import type { Call } from '../schema/model.ts';
import type { Uses } from './parts.ts';
import type { Command, Play, Signal } from './signal.ts';

type Deps = Uses<'ledger' | 'entities' | 'changed' | 'inbox' | 'waits'>;

/** A session speaks every second. After this long without it, the pawn stops acting on its last input. */
const inputLifeMs = 2500;
/** Inputs that came in a bunch are played one a tick, so that a tap is not lost, but only this many may wait. */
const maxBacklog = 2;

/** The pawns here that have a player: their input, their commands, and the wait for a player who has gone. */
export class Players {
  /** While a command runs: the moment that its player was being shown, in ticks. */
  seenTick: number | undefined;
  readonly #pawns = new Set<Entity>();

  constructor(private readonly deps: Deps) {}

  get count(): number {
    return this.#pawns.size;
  }

  get sessions(): Set<ActorKey> {
    return new Set(Array.from(this.#pawns, ({ id }) => homeOf(this.deps.world, id)));
  }

  add(pawn: Entity): void {
    this.#pawns.add(pawn);
  }

  remove(pawn: Entity): void {
    this.#pawns.delete(pawn);
  }

  /** Their queued input is not journaled as it comes, and a planned move must not lose it. */
  saveAll(): void {
    for (const pawn of this.#pawns) this.deps.entities.save(pawn);
  }

  /** Counts one more tick since the pawn's session last spoke. */
  wait(pawn: Entity): void {
    const { world } = this.deps;
    const player = pawn.player!;
    player.silentMs += 1000 / world.tickRate;
    if (player.silentMs <= inputLifeMs) return;
    this.dropInput(pawn);
    const { goal } = pawn.traits;
    // A teleport goes first, but one to a place that is down must not keep the pawn in the world for ever.
    const graceSeconds = !goal ? 0 : isSessionKey(goal.to) ? Infinity : limits.teleportSeconds;
    if (player.silentMs > (world.reconnectSeconds + graceSeconds) * 1000) this.#logOut(pawn);
  }

  /** Lets go of the controls. */
  dropInput(pawn: Entity): void {
    const player = pawn.player!;
    if (player.input === undefined && player.inputs.length === 0) return;
    player.input = undefined;
    player.inputs = [];
    player.lastInput = 0;
    const moved = pawn.driven ?? pawn;
    if (moved.kind.move) moved.halt();
    this.deps.entities.save(moved);
    this.deps.entities.save(pawn);
  }

  /** The input in force at `tick`. A pawn moves once a tick however much is sent, so no client can run fast. */
  inputAt(player: Player, tick: number): unknown {
    const { inputs } = player;
    while (inputs.length > 0 && inputs[0][1] <= tick) {
      const [, wantedAt, value] = inputs.shift()!;
      player.input = freeze(value);
      if (wantedAt === 0 && inputs.length <= maxBacklog) break;
    }
    return player.input;
  }

  play(play: Play): void {
    const deps = this.deps;
    const pawn = deps.entities.byId.get(play.id);
    // If the pawn has moved on, its session sees that in the stream and repeats itself.
    if (!pawn?.player) return;
    const { player } = pawn;
    const session = homeOf(deps.world, pawn.id);
    if (play.login < player.login) return deps.ports.send(session, { type: 'superseded', login: player.login });
    if (play.login > player.login) {
      // Its commands must not run with the last login's claims. The session repeats them along with its own.
      if (!play.claims) return;
      this.#adopt(pawn, play);
    }
    if (play.presence !== 'connected') {
      this.dropInput(pawn);
      if (play.presence === 'leaving' && !pawn.traits.goal) this.#logOut(pawn);
      return;
    }
    player.silentMs = 0;
    if (play.gone) this.#unwatch(pawn, play.gone);
    // The journal will have the velocity that input gives it. With no input there, nothing would stop it after a crash.
    if (play.inputs?.length && player.input === undefined) deps.entities.save(pawn);
    for (const input of play.inputs ?? []) this.#queue(player, input);
    this.#takeCommands(pawn, play);
  }

  /** Logs a pawn out, so that it logs in again at the game's starting point. */
  evict(pawn: Entity): void {
    this.#logOut(pawn, { evicted: true });
  }

  #unwatch(pawn: Entity, gone: readonly string[]): void {
    const sight = without(pawn.traits.sight, gone);
    if (sight === pawn.traits.sight) return;
    pawn.traits = { ...pawn.traits, sight };
    this.deps.changed(pawn);
  }

  #logOut(pawn: Entity, manner?: Pick<Goal, 'evicted'>): void {
    pawn.traits = { ...pawn.traits, goal: { to: homeOf(this.deps.world, pawn.id), ...manner } };
    this.deps.changed(pawn);
  }

  #takeCommands(pawn: Entity, play: Play & { readonly isRetry?: true }): void {
    const { commands, confirmed = 0, answered = 0, writtenOff = 0 } = play;
    const deps = this.deps;
    const player = pawn.player!;
    if (!commands && answered <= player.applied) return;
    const { client } = player;
    const tell = (signal: Signal): void =>
      deps.ledger.afterCommit(() => deps.ports.send(homeOf(deps.world, pawn.id), signal));
    if (writtenOff > player.applied) this.#skip(pawn, writtenOff, confirmed);
    if (answered > player.applied) {
      // An owner that has been replaced is behind too, and only a commit tells the two apart.
      deps.entities.save(pawn);
      return tell({ type: 'lost', client, first: player.applied + 1, last: answered });
    }

    player.outcomes = player.outcomes.filter(([number]) => number > confirmed);
    const before = player.applied;
    for (const command of commands ?? []) {
      const [number] = command;
      const isNext = number === player.applied + 1 && player.outcomes.length < limits.commandsInFlight;
      const isQueued =
        deps.waits.has(pawn) && number > player.applied && number <= player.applied + limits.commandsInFlight;
      if (!isNext && !isQueued) continue;
      this.seenTick = command[3];
      const outcome = isQueued ? mustWait : this.#obey(pawn, command);
      this.seenTick = undefined;
      if (outcome === mustWait) {
        // If the pawn or its client changes meanwhile, the session sends the command again.
        const retry = (): unknown =>
          pawn.status === 'present' &&
          player.client === client &&
          this.#takeCommands(pawn, { ...play, commands: [command], isRetry: true });
        deps.waits.defer(pawn, `command ${number}`, retry);
        continue;
      }
      player.outcomes.push([++player.applied, outcome]);
      deps.entities.save(pawn);
    }
    if (player.applied === before && play.isRetry) return;
    const unanswered = player.outcomes.filter(([number]) => number > answered);
    const outcomes = firstBatch(unanswered, limits.valueBytes, (outcome) => JSON.stringify(outcome).length);
    if (outcomes.length > 0) tell({ type: 'done', client, outcomes });
  }

  /** Goes past commands that the store has lost. A client that missed an answer sends its command again, in vain. */
  #skip(pawn: Entity, last: number, confirmed: number): void {
    const player = pawn.player!;
    const outcome = failure(new SeamlineError('StoredData', 'The command was applied, but the store has lost it.'));
    const count = Math.min(last - Math.max(player.applied, confirmed), limits.commandsInFlight);
    player.outcomes = player.outcomes.filter(([number]) => number > confirmed).slice(-limits.commandsInFlight);
    for (let back = count - 1; back >= 0; back--) player.outcomes.push([last - back, outcome]);
    player.applied = last;
    this.deps.entities.save(pawn);
  }

  #adopt(pawn: Entity, { login, client, claims }: Play): void {
    const player = pawn.player!;
    this.dropInput(pawn);
    player.login = login;
    player.claims = claims;
    player.lastInput = 0;
    if (client !== player.client) Object.assign(player, { client, applied: 0, outcomes: [] });
    this.deps.entities.save(pawn);
  }

  #queue(player: Player, input: Input): void {
    if (input[0] <= player.lastInput) return;
    player.lastInput = input[0];
    if (player.inputs.push(input) > limits.queuedInputs) player.inputs.shift();
  }

  #obey(pawn: Entity, [, name, payload]: Command): Outcome {
    const call = attempt(() => choose(pawn.kind.commands, name, `a command of ${pawn.kind.name}`));
    if (call.error) return call;
    return this.deps.inbox.call(pawn, name, call.value as Call, pawn.behaviour.commands.get(name)!, payload, true);
  }
}
