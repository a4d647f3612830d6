import { useEffect } from 'react';
import type { Contract, KindName, Names, Out } from '../../runtime/schema/contract.ts';
import type { Off } from '../listeners.ts';
import type { Client, Held, KeyedReplica } from '../types.ts';
import { useLatest } from './use-latest.ts';

/** Listens to an announcement of the world while the component is mounted. */
export function useAnnouncement<W extends Contract, E extends Names<W['events']>>(
  client: Client<W>,
  name: E,
  callback: (payload: Out<W['events'][E]>) => void,
): void {
  const latest = useLatest(callback);
  useEffect(() => client.on(name, (payload) => latest.current(payload)), [client, name, latest]);
}

/** Listens to an event of every entity of a kind that is in view, while the component is mounted. */
export function useEvent<W extends Contract, K extends KindName<W>, E extends Names<W['kinds'][K]['events']>>(
  client: Client<W>,
  kind: K,
  name: E,
  callback: (payload: Out<W['kinds'][K]['events'][E]>, entity: Held<W, K>) => void,
): void {
  const latest = useLatest(callback);
  useEffect(() => {
    const offs = new Set<Off>();
    const offEnter = client.onEnter(kind, (entity) => {
      const off = (entity as KeyedReplica<W, K>).on(name, (payload) => latest.current(payload, entity));
      offs.add(off);
      return () => offs.delete(off) && off();
    });
    return () => [offEnter, ...offs].forEach((off) => off());
  }, [client, kind, name, latest]);
}
