import { useMemo, useRef, useSyncExternalStore } from 'react';
import type { Contract, Id, KindName } from '../../runtime/schema/contract.ts';
import { Listeners, type Off } from '../listeners.ts';
import type { Client, ClientStatus, Held, OwnReplica } from '../types.ts';
import { fingerprint, isSame } from './fingerprint.ts';

interface Changes {
  count: number;
  readonly subscribe: (callback: () => void) => Off;
}

interface Selection<T> {
  readonly value: T;
  readonly print: unknown;
}

const changesByClient = new WeakMap<object, Changes>();

/** Counts for as long as the client lives, so that a frame between a render and its subscription is not missed. */
function changesOf<W extends Contract>(client: Client<W>): Changes {
  const known = changesByClient.get(client);
  if (known) return known;
  const listeners = new Listeners();
  const changes: Changes = { count: 0, subscribe: (callback) => listeners.on('change', callback) };
  const change = (): void => {
    changes.count++;
    listeners.emit('change');
  };
  client.onFrame(change);
  client.onStatus(change);
  client.onSpeed(change);
  changesByClient.set(client, changes);
  return changes;
}

/** Runs `select` after each frame, and renders when what it returns has changed. */
export function useClient<W extends Contract, T>(client: Client<W>, select: (client: Client<W>) => T): T {
  const changes = changesOf(client);
  const last = useRef<Selection<T> | undefined>(undefined);
  const read = useMemo(() => {
    // A position differs at each reading, and React needs the same answer until it is told of a change.
    let readAt = -1;
    let selection: Selection<T>;
    return (): Selection<T> => {
      if (readAt === changes.count) return selection;
      const value = select(client);
      const print = fingerprint(value);
      const before = selection ?? last.current;
      selection = last.current = before && isSame(before.print, print) ? before : { value, print };
      readAt = changes.count;
      return selection;
    };
  }, [client, changes, select]);
  return useSyncExternalStore(changes.subscribe, read).value;
}

export function useStatus<W extends Contract>(client: Client<W>): ClientStatus {
  return useClient(client, ({ status }) => status);
}

const itself = <T>(value: unknown): T => value as T;

/** The player's own pawn, or what `select` takes from it. */
export function useMe<W extends Contract, T = OwnReplica<W>>(
  client: Client<W>,
  select: (me: OwnReplica<W>) => T = itself,
): T {
  return useClient(client, ({ me }) => select(me));
}

/** One entity, or what `select` takes from it. It is undefined while the entity is out of view. */
export function useEntity<W extends Contract, K extends KindName<W>, T = Held<W, K>>(
  client: Client<W>,
  id: Id<K> | null | undefined,
  select: (entity: Held<W, K>) => T = itself,
): T | undefined {
  return useClient(client, () => {
    const entity = id == null ? undefined : client.get(id);
    return entity && select(entity);
  });
}

/** The entities of a kind that are in view, or what `select` takes from each. */
export function useEntities<W extends Contract, K extends KindName<W>, T = Held<W, K>>(
  client: Client<W>,
  kind: K,
  select: (entity: Held<W, K>) => T = itself,
): readonly T[] {
  return useClient(client, () => client.all(kind).map((entity) => select(entity)));
}
