// Players add and remove portals beside their road, in cells and in huts, and wander through them.

import { sleep } from '../../../transport/clock/clock.ts';
import type { Run } from '../run.ts';
import type { Findings } from '../scenario.ts';

/** The portals stand on this line, and their way in is +x. */
const caveLane = 3;
const east = [0, Math.SQRT1_2, 0, Math.SQRT1_2] as const;

/** All parties share one den and one spot under the land, so several far faces stand in each. */
const caveAt = (number: number) => ({
  id: `cave:${number}`,
  position: [30 * number - 47, 0, caveLane],
  rotation: east,
  windowDepth: 4,
  windowMargin: 1,
  turnWithFace: false,
  far: number % 2 === 0 ? { scope: 'under', origin: [0, 0, 0], rotation: east } : { template: 'den' },
});

export const caveReports = /on the portal "cave:\d" was refused: (its container has been|the portal is)/i;

export const caveCommands = {
  dig(self, number) {
    if (self.scopeKey !== '') return;
    self.addPortal(caveAt(number)).open('all');
    self.teleport([caveAt(number).position[0] - 6, 0, caveLane]);
  },
  fill(self, address) {
    try {
      self.removePortal(address);
    } catch (error: any) {
      if (error.code !== 'UnknownName') throw error;
    }
  },
  surface: (self) => self.teleport('wild-0-0', [0, 0, 0]),
};

export const caveRules = (crossedTo: (scopeKey: string) => void) => ({
  cave: { partyOf: () => 'all', canEnter: () => true, crossed: (_, { to }) => crossedTo(to) },
});

/** Gives the command to send, if any. One player digs to the den, and the other to the land below. */
export function delve(run: Run, client): [name: string, payload?: unknown] | undefined {
  const draw = run.random();
  if (draw < 0.5 && client.me.container.scopeKey === '') {
    client.input({ x: 20 });
    return draw < 0.25 ? ['dig', run.pick([0, 2]) + Number(client.identity === 'ann')] : undefined;
  }
  if (draw < 0.7) client.input({ x: run.pick([-20, 20]) });
  else if (draw < 0.9 && client.portals.length > 0) return ['fill', run.pick<any>(client.portals).address];
  else if (draw > 0.95) return ['surface'];
  return undefined;
}

/** A portal that has been removed leaves no row, link or exit, and an open one to the land below has its exit. */
export function portalsStored({ stored }: Pick<Findings, 'stored'>): string[] {
  const rowsOf = (table: string): { name: string; row: any }[] =>
    stored.journals.flatMap(({ name, image }) => [...(image.get(table)?.values() ?? [])].map((row) => ({ name, row })));
  const added = rowsOf('addedPortals');
  const portals = new Set(
    added.filter(({ row }) => !row.far && !row.isRemoved).map(({ name, row }) => `${name} ${row.spec.id}`),
  );
  const exits = added.filter(({ row }) => row.far).map(({ row }) => `${row.container} ${row.spec.id}`);
  const links = rowsOf('links').map(({ name, row }) => ({ portal: `${name} ${row.portal}`, link: row }));
  return [
    ...added.filter(({ row }) => row.isRemoved).map(({ name, row }) => `${name} ${row.spec.id} is still going`),
    ...exits.filter((exit) => !portals.has(exit)).map((exit) => `${exit} has gone, and its exit has not`),
    ...links
      .filter(({ portal }) => !portals.has(portal))
      .map(({ portal }) => `${portal} has gone, and its link has not`),
    ...links
      .filter(({ portal, link }) => link.state === 'Open' && link.far.scopeKey === 'under' && !exits.includes(portal))
      .map(({ portal }) => `${portal} is open with no exit`),
  ];
}

/** A player who is put in the den can walk out, both as its portals are and once they have all been removed. */
export async function wayOut(run: Run): Promise<string[]> {
  if (!run.counts.denEntries) return [];
  const { client } = run.players[0];
  const reaches = async (scopeKey: string): Promise<boolean> => {
    for (let tries = 0; tries < 50 && client.me.container.scopeKey !== scopeKey; tries++)
      await sleep(run.mesh.clock, 200);
    return client.me.container.scopeKey === scopeKey;
  };
  for (const removes of [false, true]) {
    await run.ask(`entity/${client.me.id}`, 'sys.teleport', { scopeKey: 'den/all', part: 'room', position: [5, 0, 0] });
    if (!(await reaches('den/all'))) return ['a player could not be put in the den'];
    await sleep(run.mesh.clock, 500);
    for (const { address } of removes ? client.portals : []) await client.command('fill', address);
    // Long enough for the land above to freeze, if nothing keeps it running.
    await sleep(run.mesh.clock, 2500);
    client.input({ x: -10 });
    const isOut = await reaches('');
    client.input({ x: 0 });
    if (!isOut) return [`a player cannot leave the den${removes ? ' once its portals have gone' : ''}`];
  }
  return [];
}
