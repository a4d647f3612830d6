import { SeamlineError } from '../runtime/base/error.ts';
import type { GameModel } from '../runtime/schema/model.ts';

/** The usual mistake is to pass the world where the game belongs. */
export function gameModelOf(game: unknown, where: string): GameModel {
  const model = (game as { '~model'?: Partial<GameModel> } | undefined)?.['~model'];
  if (model?.behaviours) return model as GameModel;
  throw new SeamlineError(
    'BadOption',
    `${where} must be a game, which is what world.implement({ … }) returns${model ? ', but it is the world' : ''}.`,
  );
}
