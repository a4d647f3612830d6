/** The scout went on looking to the end, and each look that began and was not undone found every stone, or the one jogger. */
export const looks = ({ stored }) =>
  stored.ofKind('scout').flatMap(({ serverState: { begun, looks, misses, done } }) => {
    if (misses > 0) return [`the scout missed the jogger on ${misses} ticks`];
    if (begun !== looks) return [`of the scout's ${begun} looks, ${looks} were whole`];
    return done ? [] : ['the scout is still waiting'];
  });
