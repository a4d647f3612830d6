import type { AnyMachineSnapshot, AnyStateMachine, EventObject } from 'xstate';
import type { InspectedState } from './protocol.ts';

/**
 * Inspection events may be sent to a third party's page, so a field is left out unless it is named here. An error's
 * message can quote private state, and only its name is kept.
 */
const shown = new Set(
  [
    'party closeHoldSeconds wait progress far occupied error',
    'epoch entities reason refusal pawn byLogin generation scopeKey up idle loaded',
  ].flatMap((names) => names.split(' ')),
);

function redact(fields: object): Record<string, unknown> {
  const kept: Record<string, unknown> = {};
  for (const [name, value] of Object.entries(fields) as [string, unknown][]) {
    if (!shown.has(name)) continue;
    if (value instanceof Error) kept[name] = value.name;
    // What a game's loader throws need not be an Error, and a link holds its message as text.
    else if (name === 'error' && value !== null) kept[name] = 'Error';
    else if (value === null || typeof value !== 'object') kept[name] = value;
  }
  return kept;
}

export const redactEvent = (event: EventObject): { type: string } => ({ type: event.type, ...redact(event) });

export function redactState({ status, value, context }: AnyMachineSnapshot): InspectedState {
  const { work, ...rest } = (context ?? {}) as { work?: { toJSON(): unknown } };
  const summary = work?.toJSON();
  return { status, value, context: redact(typeof summary === 'object' ? { ...summary, ...rest } : rest) };
}

const definitions = new WeakMap<AnyStateMachine, string>();

/** Functions appear by name, as `@statelyai/inspect` writes them. */
export function definitionOf(machine: AnyStateMachine): string {
  let definition = definitions.get(machine);
  if (definition === undefined) {
    definition = JSON.stringify(machine.config, (_, part: unknown) =>
      typeof part === 'function' ? { type: (part as { type?: string }).type ?? part.name } : part,
    );
    definitions.set(machine, definition);
  }
  return definition;
}
