import { sha256 } from '@noble/hashes/sha2.js';
import { bytesToHex } from '@noble/hashes/utils.js';
import { memoise } from '../base/memoise.ts';
import type { WorldModel } from '../schema/model.ts';

const hash = (value: unknown): string =>
  bytesToHex(sha256(new TextEncoder().encode(JSON.stringify(value)))).slice(0, 12);

/** The world's layout, which the stored places are brought into line with whenever it has changed. */
export const fingerprintOf = memoise(
  (world: WorldModel): Record<string, string> => ({
    'tick rate': String(world.tickRate),
    'kinds of entity or their versions': hash(
      [...world.kinds.values()].map(({ name, version, keyed, body }) => [name, version, keyed, body?.type]),
    ),
    pawn: world.pawn?.name ?? '',
    'containers or portals': hash([...world.containers.values()]),
    'endless land': hash([...world.lands].map(([scope, { id, size }]) => [scope, id, size])),
    templates: hash([...world.templates].map(([name, parts]) => [name, [...parts.values()]])),
  }),
);
