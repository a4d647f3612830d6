import { isDeepStrictEqual } from 'node:util';

const keys = ['constructor', 'toJSON', 'toString', 'valueOf', 'hasOwnProperty', 'then', 'length', ''];

/** What a player's note writes in its pawn's `scrawl`: two of the names that libraries take for their own. */
export function scrawlOf(line: string) {
  const number = Number(line.split(' ')[1]);
  return { [keys[number % keys.length]]: line, [keys[(number + 1) % keys.length]]: line };
}

/** They went through payloads, handovers and journals as any other key does. `views` compares the clients' copies. */
export const oddKeys = ({ stored }) =>
  stored.ofKind('player').flatMap(({ player, state, ownerState }) => {
    const expected = Object.entries(Object.assign({}, ...(ownerState?.notes ?? []).map(scrawlOf)));
    const found = Object.entries(state.scrawl);
    return isDeepStrictEqual(found, expected) ? [] : [`${player.identity}'s scrawl is ${JSON.stringify(found)}`];
  });
