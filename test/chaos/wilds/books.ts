import type { Vec3 } from 'seamline';
import {
  type Good,
  goods,
  type Item,
  type Items,
  type PieceType,
  pieces,
  plotAt,
  startingCoins,
} from '../../../examples/wilds/catalog.ts';

const items: readonly Item[] = [...goods, 'coins'];
const cartCount = 2;

interface Offer {
  readonly item: Good;
  readonly count: number;
}

/** What the world says that it holds, as `sys.describe` gives it. */
export interface Census {
  readonly players: {
    id: string;
    ownerState: Record<Item, number> & { lost: Items; claim: { banner: string; center: Vec3 } | null };
    serverState: { built: Record<string, string> };
  }[];
  readonly pieces: { id: string; state: { type: PieceType; owner: { id: string }; offer: Offer | null } }[];
  readonly banners: string[];
  readonly carts: string[];
}

/**
 * What each player should own, worked out from acknowledged commands alone. Nothing in it comes from the world's state, so
 * a command that is lost, doubled or half done leaves the two apart.
 */
export class Books {
  /** How often each command was acknowledged. */
  readonly counts: Record<string, number> = {};
  readonly #owned = new Map<string, Record<Item, number>>();
  readonly #builders = new Map<string, string>();
  readonly #purchases: (Offer & { buyer: string; stall: string; price: number })[] = [];
  /** By resource: how many swings left it with 0, 1, 2 and so on. */
  readonly #swings = new Map<string, number[]>();

  open(player: string): void {
    if (!this.#owned.has(player)) this.#owned.set(player, { wood: 0, stone: 0, ore: 0, coins: startingCoins });
  }

  record(player: string, command: string, payload: any, reply: any): void {
    const owned = this.#owned.get(player)!;
    this.counts[command] = (this.counts[command] ?? 0) + 1;
    if (command === 'strike') owned.coins += reply.bounty;
    if (command === 'build') this.#builders.set(reply, player);
    if (command === 'buy') this.#purchases.push({ ...payload, buyer: player });
    if (command !== 'gather') return;
    owned[reply.item] += reply.amount;
    const swings = this.#swings.get(payload) ?? [];
    swings[reply.left] = (swings[reply.left] ?? 0) + 1;
    this.#swings.set(payload, swings);
  }

  builderOf(piece: string): string | undefined {
    return this.#builders.get(piece);
  }

  audit(census: Census) {
    const violations = [...this.#overdrawn(), ...buildingFaults(census)];
    const total = () => ({ wood: 0, stone: 0, ore: 0, coins: 0 });
    const totals = { made: total(), inPacks: total(), inStalls: total(), inBuildings: total(), destroyed: total() };
    for (const [id, owned] of this.#afterPurchases()) {
      const player = census.players.find((each) => each.id === id);
      const built = census.pieces.filter(({ state }) => state.owner.id === id).map(({ state }) => state);
      for (const item of items) {
        const found = {
          inPacks: player?.ownerState[item] ?? 0,
          inStalls: sum(built.map(({ offer }) => (offer?.item === item ? offer.count : 0))),
          inBuildings: sum(built.map(({ type }) => (pieces[type].cost as Items)[item] ?? 0)),
          destroyed: player?.ownerState.lost[item] ?? 0,
        };
        for (const [where, count] of Object.entries({ made: owned[item], ...found })) totals[where][item] += count;
        if (sum(Object.values(found)) !== owned[item])
          violations.push(`${id} should have ${owned[item]} ${item}, and has ${JSON.stringify(found)}.`);
      }
    }
    if (census.carts.length !== cartCount) violations.push(`There are ${census.carts.length} carts.`);
    return { totals, violations };
  }

  #afterPurchases(): Map<string, Record<Item, number>> {
    const owned = structuredClone(this.#owned);
    for (const { buyer, stall, item, count, price } of this.#purchases) {
      for (const [player, sign] of [
        [buyer, 1],
        [this.#builders.get(stall)!, -1],
      ] as const) {
        owned.get(player)![item] += sign * count;
        owned.get(player)!.coins -= sign * count * price;
      }
    }
    return owned;
  }

  /** A resource counts down and starts again, so a swing that two players both got shows as a step out of line. */
  #overdrawn(): string[] {
    return [...this.#swings].flatMap(([id, sparse]) => {
      const swings = Array.from(sparse, (count) => count ?? 0);
      const isInLine = swings.every((count, left) => count >= (swings[left - 1] ?? 0) && count <= swings[0] + 1);
      return isInLine ? [] : `${id} gave its swings, from the last to the first, ${swings.join(', ')} times.`;
    });
  }
}

const sum = (numbers: readonly number[]): number => numbers.reduce((total, each) => total + each, 0);

function buildingFaults({ players, pieces, banners }: Census): string[] {
  const claims = players.flatMap(({ ownerState }) => ownerState.claim ?? []);
  const differ = (what: string, listed: string[], standing: string[]) =>
    listed.sort().join() === [...standing].sort().join()
      ? []
      : `The players list the ${what} [${listed.join()}], and [${standing.join()}] stand.`;
  const plots = claims.map(({ center }) => plotAt(center).key);
  return [
    differ(
      'pieces',
      players.flatMap(({ serverState }) => Object.values(serverState.built)),
      pieces.map(({ id }) => id),
    ),
    differ(
      'banners',
      claims.map(({ banner }) => banner),
      banners,
    ),
    new Set(plots).size === plots.length ? [] : `Two players have one plot, among ${plots.join(' ')}.`,
  ].flat();
}
