import { containerKey, wholeKeyOf } from '../../../../runtime/base/actor-key.ts';
import { hysteresisMetres } from '../../../../runtime/simulation/handovers.ts';
import { lanes } from '../balls.ts';
import { streets } from '../world.ts';

const streetMetres = 12;
/** Between the middles of two balls at rest that are still one pile. */
const pileMetres = 2;
const tolerance = 0.05;

/** Along the streets. */
const xOf = ({ at, pose }) =>
  pose[0] + streetMetres * (streets.findIndex((id) => containerKey(id) === wholeKeyOf(at)) - 1);

/** No ball is left waiting, owed ticks or held, and under gentle faults each pair has met as in one container. */
export function balls({ stored, hosts, isGentle }) {
  const faults: string[] = [];
  for (const { sim } of hosts.flatMap(({ node }) =>
    node.work.reconciler.actors.map((actor) => actor.getSnapshot().context.work),
  )) {
    const { waiting = [], owed = new Map() } = sim?.entities?.physics?.seams ?? {};
    for (const { id } of [...waiting, ...owed.keys()])
      if (id.startsWith('ball:')) faults.push(`${id} still waits, or is owed ticks`);
  }
  for (const { seam } of lanes) {
    const pair = stored.ofKind('ball').filter(({ serverState }) => serverState.seam === seam);
    const [west, east] = ['west', 'east'].map((side) => pair.find(({ serverState }) => serverState.side === side));
    const fail = (what: string) => faults.push(`the pair at ${seam} ${what}`);
    if (pair.length !== 2 || !west || !east) {
      fail(`has ${pair.length} balls`);
      continue;
    }
    const gap = xOf(east) - xOf(west);
    const isAway = ({ pose }) => Math.abs(pose[0]) > streetMetres / 2 + hysteresisMetres;
    const isPile = west.at === east.at && Math.abs(gap) < pileMetres && !pair.every(isAway);
    if (pair.some(isAway) && !isPile) fail('is held outside its container');
    if (pair.some(({ traits }) => traits?.owedTicks)) fail('is stored with ticks that it is owed');
    if (pair.some(({ traits }) => !traits?.asleep)) fail('has not come to rest');
    if (!isGentle) continue;
    const total = (field: string) => west.serverState[field] + east.serverState[field];
    if (gap < 0 || total('hasPassed') > 0) fail('passed through each other');
    if (total('hits') === 0) fail('never met');
    if (Math.abs(total('momentum')) > tolerance) fail(`gained ${total('momentum').toFixed(2)} m/s of momentum`);
    if (Math.abs(total('energy')) > tolerance) fail(`gained ${total('energy').toFixed(2)} J/kg`);
  }
  return faults;
}
