/** A storm that passes every limit has nowhere else to go. A wait in vain fails the run unless a lasting fault explains it. */
const isExcused = ({ message, reason }) => message === 'pest.echo' || reason.includes('in vain for');

/** Nothing is left waiting: no letter, parked message, task, command, dead letter or quarantine. */
export function queues({ stored, players, isRetired, quarantined }) {
  const running = stored.entities.filter(({ isOffline, at }) => !isOffline && !isRetired(at));
  const left = {
    letters: stored.all('outbox').length,
    'parked messages': stored.all('away').flatMap(({ parked = [] }) => parked).length,
    tasks: stored.all('tasks').length,
    'dead letters': stored.all('dead').filter((letter) => !isExcused(letter)).length,
    'waiting messages': running.flatMap(({ pending = [] }) => pending).filter(({ name }) => name !== 'yearly').length,
    'quarantined containers': quarantined.length,
    teleports: running.filter(({ traits }) => traits?.goal).length,
    commands: players.reduce((sum, { unanswered }) => sum + unanswered, 0),
    'pawns with no player': running.filter(
      ({ player }) => player && !players.some((each) => each.identity === player.identity && each.isPlaying),
    ).length,
    'wrong directory entries': stored.journals
      .flatMap(({ image }) => [...(image.get('away') ?? [])])
      .filter(([id, { at }]) => !stored.entities.some((entity) => entity.id === id && entity.at === at)).length,
  };
  return Object.entries(left).flatMap(([what, count]) => (count > 0 ? [`${count} ${what} are left`] : []));
}
