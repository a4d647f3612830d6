/** For what the runtime itself must keep true. A failure stops the actor, which starts again from its journal. */
export function assert(condition: unknown, invariant: string): asserts condition {
  if (!condition) throw new Error(`Seamline broke one of its own rules, which is a bug: ${invariant}.`);
}
