import { address } from '../../runtime/base/address.ts';
import { SeamlineError } from '../../runtime/base/error.ts';
import { isFields } from '../../runtime/base/value.ts';
import type { Contract } from '../../runtime/schema/contract.ts';
import { kindOf } from '../../runtime/schema/entity-id.ts';
import type { ContainerDescription, EntityDescription } from '../../runtime/schema/protocol.ts';
import type { Share } from '../../runtime/simulation/requests.ts';

type Ask = (to: string, name: string, payload?: unknown) => Promise<unknown>;
type Described = Pick<EntityDescription<Contract, string>, 'id' | 'epoch' | 'host' | 'location' | 'carrier'>;

const asksAtOnce = 256;

export const isShare = (answer: unknown): answer is Share => isFields(answer) && 'departures' in answer;

function unlessGone(error: unknown): undefined {
  if (error instanceof SeamlineError && ['NotFound', 'Offline'].includes(error.code)) return undefined;
  throw error;
}

/** Nothing, if it is no longer in the container. */
async function find(id: string, container: string, ask: Ask): Promise<Described | undefined> {
  const entity = (await ask(address('entity', id), 'sys.describe').catch(unlessGone)) as Described | undefined;
  return entity?.host && (entity.carrier !== null || entity.location?.containerId === container) ? entity : undefined;
}

/**
 * Answers `sys.entities` or `sys.describe` for a container that is split, from the whole's share and those of its pieces.
 * They answer at different moments, so an entity on its way between two may be in both or in neither.
 */
export async function joinShares(name: string, own: Share, pawnKind: string | undefined, ask: Ask): Promise<unknown> {
  const { id: container, pieces } = own.description;
  const theirs = pieces.map((piece) => ask(address('container', piece), name, { isShare: true }).catch(unlessGone));
  const shares = [own, ...(await Promise.all(theirs)).filter(isShare)];
  const found = new Map<string, Share['entities'][number]>();
  for (const entity of shares.flatMap(({ entities }) => entities))
    if (entity.epoch >= (found.get(entity.id)?.epoch ?? 0)) found.set(entity.id, entity);
  const missing = [...new Set(shares.flatMap(({ departures }) => departures))].filter((id) => !found.has(id));
  while (missing.length > 0) {
    const entities = await Promise.all(missing.splice(0, asksAtOnce).map((id) => find(id, container, ask)));
    for (const entity of entities) if (entity) found.set(entity.id, entity);
  }
  if (name === 'sys.entities') return [...found.values()];
  const total = (field: 'awake' | 'outbox'): number => shares.reduce((sum, share) => sum + share.description[field], 0);
  return {
    ...own.description,
    entities: found.size,
    players: [...found.keys()].filter((id) => kindOf(id) === pawnKind).length,
    awake: total('awake'),
    outbox: total('outbox'),
  } satisfies ContainerDescription;
}
