// One of a crowd. It leaves the trees and the land to the players; `settler.ts` plays the whole game.
// With the wilds running: seamline loadtest examples/wilds --script examples/wilds/bot.ts
import type { Bot } from 'seamline/testing';
import type { Wilds } from './world.ts';

const roamMetres = 22;

/** Strolls from spot to spot around the place where it started, and hops now and then. */
const bot: Bot<Wilds> = (client, { index, random, every }) => {
  const [homeX, , homeZ] = client.me.latestPosition;
  every(1.5, () => {
    const [x, , z] = client.me.latestPosition;
    const spot = (home: number): number => home + (2 * random() - 1) * roamMetres;
    const heading = Math.atan2(spot(homeX) - x, spot(homeZ) - z);
    client.input({ x: 0.6 * Math.sin(heading), z: 0.6 * Math.cos(heading), jump: random() < 0.1 });
  });
  return client.command('rename', `Bot ${index + 1}`);
};

export default bot;
