import type { Client } from 'seamline/client';
import { Color, Matrix4, Vector3 } from 'three';
import { middleHeights } from '../layout.ts';
import { recipientFor } from '../recipient.ts';
import { scatter } from './scatter.ts';
import type { Town } from '../world.ts';
import { type Doorway, inDoorway, matrixOf } from './doorways.ts';
import type { ModelName } from './models.ts';

/** One thing to draw in this frame. */
export interface Figure {
  readonly id: string;
  readonly model: ModelName;
  readonly scopeKey: string;
  readonly pose: Matrix4;
  readonly colour: Color;
}

const kinds = ['player', 'pet', 'npc', 'crate', 'cart'] as const;
const white = new Color('white');
const coinMs = 900;

/** Whatever has stepped into a doorway is drawn on its other side too. Each side shows its own part. */
function withEchoes(figures: Figure[], doorways: readonly Doorway[]): Figure[] {
  const echoes = doorways.flatMap((doorway) => {
    const middle = new Vector3().setFromMatrixPosition(doorway.face);
    return figures
      .filter(({ scopeKey, pose }) => {
        const point = new Vector3().setFromMatrixPosition(pose);
        return scopeKey === doorway.from && point.distanceTo(middle) < 5 && inDoorway(doorway, point).z > -0.5;
      })
      .map((figure) => ({ ...figure, scopeKey: doorway.to, pose: figure.pose.clone().premultiply(doorway.through) }));
  });
  return [...figures, ...echoes];
}

/** Returns the function that says what to draw now. */
export function trackFigures(client: Client<Town>): (doorways: readonly Doorway[]) => Figure[] {
  const colours = new WeakMap<object, Color>();
  const paidAt = new WeakMap<object, number>();
  for (const kind of ['player', 'npc'] as const) {
    client.onEnter(kind, (person) => {
      colours.set(person, new Color().setHSL(scatter(person.id), person.kind === 'player' ? 0.85 : 0.3, 0.35));
      return person.on('paid', () => paidAt.set(person, performance.now()));
    });
  }

  return (doorways) => {
    const figures: Figure[] = [];
    const recipient = recipientFor(client);
    for (const entity of kinds.flatMap((kind) => client.all(kind))) {
      const { id, kind, scopeKey, position, rotation } = entity;
      const add = (model: ModelName, colour: Color, lift = 0): number =>
        figures.push({
          id,
          model,
          scopeKey,
          colour,
          pose: matrixOf({ origin: position, rotation }).multiply(
            new Matrix4().makeTranslation(0, lift - middleHeights[kind], 0),
          ),
        });
      add(kind, white);
      if (kind === 'crate' || kind === 'cart') continue;
      add('shadow', white);
      if (kind !== 'pet') add('coat', colours.get(entity)!);
      if (entity === recipient) add('ring', white);
      const sincePaid = (performance.now() - (paidAt.get(entity) ?? -Infinity)) / coinMs;
      if (sincePaid < 1) add('coin', white, 2.2 + sincePaid);
    }
    return withEchoes(figures, doorways);
  };
}
