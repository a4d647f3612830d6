import { type Behaviour, rotate, type Self, yaw } from 'seamline';
import { isClear } from '../layout.ts';
import { reachMetres, type Town } from '../world.ts';
import { receiveCoin, sendCoin, takeCoinBack } from './coins.ts';

/** Sets off in a straight line, and decides again where it ends. With no `tick`, a walking NPC runs no game code. */
function stroll(self: Self<Town, 'npc'>): undefined {
  const { metresPerSecond } = self.serverState;
  const [x, y, z] = self.position;
  // One that has ended up in a wall, or out of town, makes for the middle.
  const isAstray = !isClear(self.position);
  const rotation = yaw(isAstray ? Math.atan2(-x, -z) : self.random() * 2 * Math.PI);
  const [dx, , dz] = rotate(rotation, [0, 0, 1]);
  const wanted = 6 + self.random() * 14;
  let metres = isAstray ? 1 : 0;
  // It looks a metre further than it walks, since a timer ends on a whole tick.
  while (metres < wanted && [1, 2].every((ahead) => isClear([x + dx * (metres + ahead), y, z + dz * (metres + ahead)])))
    metres++;

  const speed = metres > 0 ? metresPerSecond : 0;
  if (speed > 0) self.rotation = rotation;
  self.velocity = [dx * speed, 0, dz * speed];
  self.after(speed > 0 ? metres / speed : 0.5, 'stroll');

  const broke = self.near('player', reachMetres).find((player) => player.state.coins === 0);
  if (broke && self.state.coins > 0) sendCoin(self, broke.id);
}

export const npc: Behaviour<Town, 'npc'> = {
  spawned: stroll,
  messages: {
    stroll,
    coin: receiveCoin,
    setPace(self, { metresPerSecond }) {
      self.serverState.metresPerSecond = metresPerSecond;
      self.cancel('stroll');
      stroll(self);
    },
  },
  undeliverable: takeCoinBack,
};
