export function addTo<K, V>(sets: Map<K, Set<V>>, key: K, value: V): void {
  if (!sets.get(key)?.add(value)) sets.set(key, new Set([value]));
}

/** A set that is left empty goes too. */
export function removeFrom<K, V>(sets: Map<K, Set<V>>, key: K, value: V): void {
  const set = sets.get(key);
  if (set?.delete(value) && set.size === 0) sets.delete(key);
}
