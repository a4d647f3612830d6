/** Every entity that has a place, in every running container. One that is being handed over can be missed, so halt them first. */
export async function censusOf(mesh) {
  const { containers } = await mesh.ask('mesh', 'sys.describe');
  const running = containers.filter(({ state }) => state !== 'Unloaded');
  const lists = await Promise.all(
    running.map(({ id }) => mesh.ask(`container/${encodeURIComponent(id)}`, 'sys.entities')),
  );
  return lists.flat().filter(({ kind }) => kind !== 'usher');
}

export const coinsOf = (entities) => entities.reduce((sum, { state }) => sum + (state.coins ?? 0), 0);
export const idsOf = (entities) => entities.map(({ id }) => id).sort();
