import { checkRules } from './check-rules.ts';
import { checkWorld } from './check-world.ts';
import type { AnyClaims, Calls, Contract, Kind, Names, Schemas } from './contract.ts';
import type { EndlessSpec } from './land.ts';
import { asWorldMistake } from './mistake.ts';
import type { GameModel, WorldModel } from './model.ts';
import type { Rules } from './rules.ts';
import type { ContainerSpec, WorldSettings } from './spec.ts';
import type { Schema } from './validate.ts';

/** What hosts and clients agree on. It has no server code, so browsers can load it. */
export interface World<W extends Contract> {
  /** Only a type. */
  readonly '~contract'?: W;
  readonly '~model': WorldModel;
  /** Gives the world its behaviour. Only hosts load the result. */
  implement(rules: Rules<W>): Game<W>;
}

export interface Game<W extends Contract> {
  readonly world: World<W>;
  readonly '~model': GameModel;
}

/** For naming the types of a world: `Self<ContractOf<typeof world>, 'player'>`. */
export type ContractOf<T> = T extends { readonly '~contract'?: infer W extends Contract } ? W : never;

type Group = {
  readonly containers?: readonly ContainerSpec[];
  readonly endless?: EndlessSpec;
  readonly geometry?: WorldSettings['geometry'];
};
type Groups = Readonly<Record<string, Group>>;
type ContainersOf<G> = G extends { readonly containers: readonly (infer C)[] } ? C : never;
type ContainersIn<G> = ContainersOf<G[keyof G]>;
/** TypeScript would take the sign of a negative column for the dash that follows it. */
type CellId<Land extends string> = `${Land}-${'' | '-'}${number}-${number}`;
type CellsOf<G> = G extends { readonly endless: infer E } ? CellId<IdOf<E>> : never;
type IdOf<T> = T extends { readonly id: infer I extends string } ? I : never;
type PortalIdsIn<C> = C extends { readonly portals: readonly (infer P)[] } ? IdOf<P> : never;
type PartsIn<Templates extends Groups> = {
  [T in Names<Templates>]: {
    readonly scopeKey: `${T}/${string}`;
    readonly part: IdOf<ContainersOf<Templates[T]>> | CellsOf<Templates[T]>;
  };
}[Names<Templates>];
type Nothing = Record<never, never>;

/** Declares a world, and refuses one with a mistake in it, saying where. */
export function defineWorld<
  Kinds extends Readonly<Record<string, Kind>>,
  const Containers extends readonly ContainerSpec[] = [],
  const Templates extends Groups = Nothing,
  const Scopes extends Groups = Nothing,
  Pawn extends Names<Kinds> = never,
  Events extends Schemas = Nothing,
  Tasks extends Calls = Nothing,
  Claims extends Schema = AnyClaims,
  Land extends string = never,
  RuntimePortal extends string = never,
>(
  spec: WorldSettings & {
    entities: Kinds;
    /** The kind that players control. */
    pawn?: Pawn;
    /** What `authenticate` says of a player besides who they are, such as their roles. */
    claims?: Claims;
    /** Of the public world. With `endless` they nest in its land, and may be left out. */
    containers?: Containers;
    /** Makes the public world land without end. */
    endless?: EndlessSpec<Land>;
    /** Spaces apart from the public world that always exist, by scope key. */
    scopes?: Scopes;
    /** Spaces of which each party gets its own. A template's origin is its door, and +z is the way in. */
    templates?: Templates;
    /** The names of the portals that `addPortal` may add. Each can have rules, as an authored portal's id can. */
    runtimePortals?: readonly RuntimePortal[];
    /** Announcements to all clients. */
    events?: Events;
    /** Asynchronous work, such as a database call. */
    tasks?: Tasks;
  },
): World<{
  kinds: Kinds;
  pawn: NoInfer<Pawn>;
  container: IdOf<Containers[number] | ContainersIn<Scopes>> | CellId<NoInfer<Land>> | CellsOf<Scopes[keyof Scopes]>;
  portal: PortalIdsIn<Containers[number] | ContainersIn<Scopes> | ContainersIn<Templates>> | NoInfer<RuntimePortal>;
  runtimePortal: NoInfer<RuntimePortal>;
  template: Names<Templates>;
  instancePart: PartsIn<Templates>;
  claims: NoInfer<Claims>;
  events: Events;
  tasks: Tasks;
}> {
  const model = asWorldMistake('defineWorld', () => checkWorld(spec));
  const world: World<Contract> = {
    '~model': model,
    implement: (rules) => ({ world, '~model': asWorldMistake('world.implement', () => checkRules(rules, model)) }),
  };
  return world as never;
}
