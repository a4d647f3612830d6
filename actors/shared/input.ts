/**
 * The input in an actor's first event. Machines take it with an `assign` on entry, because XState's development
 * build warns about a `context` function in any actor that another's action creates, as most of ours are.
 */
export const inputOf = <T>(event: object): T => (event as { input: T }).input;
