import type { Address } from '../../runtime/base/address.ts';
import { valueOf } from '../../runtime/base/error.ts';
import type { Assembly } from '../../runtime/simulation/assemble.ts';
import type { Ask } from '../../runtime/simulation/signal.ts';

export type Peekable = Exclude<Address, { type: 'mesh' }>;

/**
 * What `sys.describe` would say, if the thing is loaded on this host. A real ask would load its container, and an
 * entity's home besides, so a page that asked again and again would keep them both loaded.
 */
export function peek(sims: readonly Assembly[], address: Peekable): unknown {
  const sim = sims.find(({ place, entities }) =>
    address.type === 'entity' ? entities.byId.has(address.name) : place.name === address.name,
  );
  if (!sim) return undefined;
  const ticket = { asker: 'peek', number: 0, floor: 0 };
  const ask: Ask = { type: 'ask', address, name: 'sys.describe', ticket, hop: 0, replyTo: '', id: 0 };
  const answer = sim.requests.answer(ask);
  return 'outcome' in answer ? valueOf(answer.outcome) : undefined;
}
