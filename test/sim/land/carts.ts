// Players drive carts along their way, over borders and into the huts that come and go.

import { z } from 'zod';
import { defineEntity } from '../../../api/index.ts';
import type { Findings } from '../scenario.ts';

/** Players keep close to the line z = 0, within this distance of the origin. */
const roamMetres = 70;

/** A cart is steered as a player walks, so that land is made in the same places. */
export const steering = {
  input: z.object({ x: z.number() }),
  move(body, { x }) {
    body.velocity = [body.position[0] * Math.sign(x) < roamMetres ? x : 0, 0, 0];
  },
};

export const cart = defineEntity({ ...steering, interior: { size: [2, 2, 2] } });

export const cartCommands = {
  mount: (self) => void self.drive(self.near('cart', 12)[0]?.id ?? self.spawn('cart'), [0, 0, 0]),
  dismount: (self) => void self.ride(null),
};

export const cartRules = (driven: () => void) => ({
  tick({ velocity }) {
    if (velocity[0] !== 0) driven();
  },
});

/** A cart and its driver change containers in one commit, and a cart that has none stands still. */
export const driving = ({ stored }: Pick<Findings, 'stored'>): string[] =>
  stored.ofKind('cart').flatMap(({ id, at, traits, pose }) => {
    if (!traits?.driver) return pose[3] === 0 ? [] : [`${id} rolls on with no driver`];
    const driver = stored.entities.find((each) => each.id === traits.driver);
    return driver?.at === at && driver.seat?.carrier === id ? [] : [`${id} is driven by one who is not aboard`];
  });
