import { useInsertionEffect, useRef } from 'react';

/** The value of the last committed render, for a subscription that outlives that render. */
export function useLatest<T>(value: T): { readonly current: T } {
  const latest = useRef(value);
  useInsertionEffect(() => void (latest.current = value));
  return latest;
}
