import { choose, quote } from '../base/error.ts';
import { checkFields, checkFlag, checkList, checkName, checkNumber, type Fields } from '../base/value.ts';
import { checkBody, checkInterior } from './check-physics.ts';
import { mistake } from './mistake.ts';
import type { Call, KindModel } from './model.ts';
import { priorities, type Priority } from './relevance.ts';
import { isSchema, type Schema } from './validate.ts';

const kindFields = [
  'state',
  'ownerState',
  'serverState',
  'input',
  'move',
  'commands',
  'messages',
  'events',
  'keyed',
  'search',
  'priority',
  'updateInterval',
  'alwaysRelevant',
  'viewRadius',
  'version',
  'body',
  'interior',
];

const priorityByName = new Map(priorities.map((priority) => [priority, priority]));

export const checkPriority = (value: unknown, where: string): Priority =>
  choose(priorityByName, value, `a priority, in ${where}`);

export const checkUpdateInterval = (value: unknown, where: string): number => checkNumber(value, where, 1, 255, true);

export function checkSchema(value: unknown, where: string): Schema {
  if (isSchema(value)) return value;
  return mistake(`${where} must be a Standard Schema, such as z.object({ … }), but it is ${quote(value)}.`);
}

const optionalSchema = (value: unknown, where: string): Schema | undefined =>
  value === undefined ? undefined : checkSchema(value, where);

/** A schema alone is short for `{ payload }`. */
export function checkCall(value: unknown, where: string): Call {
  if (isSchema(value)) return { payload: value };
  const { payload, reply } = checkFields(value, where, ['payload', 'reply']);
  return { payload: optionalSchema(payload, `${where}.payload`), reply: optionalSchema(reply, `${where}.reply`) };
}

function checkMessage(value: unknown, where: string): Call {
  if (isSchema(value)) return checkCall(value, where);
  const { offline, ...call } = checkFields(value, where, ['payload', 'reply', 'offline']);
  if (offline === undefined) return checkCall(call, where);
  if (offline !== 'drop') mistake(`${where}.offline must be 'drop' or left out, but it is ${quote(offline)}.`);
  return { ...checkCall(call, where), offline };
}

/** Checks a record of things that the game names, in the order of their names. */
export function checkNamed<T>(
  value: unknown,
  where: string,
  check: (item: unknown, where: string, name: string, index: number) => T,
): Map<string, T> {
  const items = checkFields(value ?? {}, where);
  return new Map(
    Object.keys(items)
      .sort()
      .map((name, index) => {
        if (!/^[\p{L}_][\p{L}\p{N}_-]{0,63}$/u.test(name)) {
          mistake(
            `${where} has the name ${quote(name)}. Use up to 64 letters, digits, _ and -; dots are for built-ins.`,
          );
        }
        return [name, check(items[name], `${where}.${name}`, name, index)];
      }),
  );
}

function checkSearch(value: unknown, where: string): KindModel['search'] {
  if (value === undefined || value === false) return undefined;
  const { index = [] } = checkFields(value === true ? {} : value, where, ['index']);
  return { index: checkList(index, `${where}.index`, 16).map((name) => checkName(name, `${where}.index`)) };
}

export function checkKind(value: unknown, where: string, name: string, index: number): KindModel {
  const spec = checkFields(value, where, kindFields);
  if (spec.move !== undefined && (typeof spec.move !== 'function' || spec.input === undefined)) {
    mistake(`${where}.move must be a function, and needs ${where}.input, the schema of what it is given.`);
  }
  if (spec.keyed && (spec.body ?? spec.interior))
    mistake(`${where} is keyed, so it has no position for a body or an interior.`);
  if ((spec.body as Fields | undefined)?.shape && spec.state === undefined)
    mistake(`${where}.body.shape is given the entity's state, so ${where}.state must be declared.`);
  if (spec.viewRadius !== undefined && (spec.keyed || spec.alwaysRelevant))
    mistake(`${where} is ${spec.keyed ? 'keyed' : 'always relevant'}, so a viewRadius would mean nothing.`);
  return {
    name,
    index,
    version: checkNumber(spec.version ?? 1, `${where}.version`, 1, 10_000, true),
    state: optionalSchema(spec.state, `${where}.state`),
    ownerState: optionalSchema(spec.ownerState, `${where}.ownerState`),
    serverState: optionalSchema(spec.serverState, `${where}.serverState`),
    input: optionalSchema(spec.input, `${where}.input`),
    move: spec.move as KindModel['move'],
    commands: checkNamed(spec.commands, `${where}.commands`, checkCall),
    messages: checkNamed(spec.messages, `${where}.messages`, checkMessage),
    events: checkNamed(spec.events, `${where}.events`, checkSchema),
    body: spec.body === undefined ? undefined : checkBody(spec.body, `${where}.body`, spec.move !== undefined),
    interior: spec.interior === undefined ? undefined : checkInterior(spec.interior, `${where}.interior`),
    keyed: checkFlag(spec.keyed, `${where}.keyed`),
    search: checkSearch(spec.search, `${where}.search`),
    priority: checkPriority(spec.priority ?? 'Normal', `${where}.priority`),
    updateInterval: checkUpdateInterval(spec.updateInterval ?? 1, `${where}.updateInterval`),
    alwaysRelevant: checkFlag(spec.alwaysRelevant, `${where}.alwaysRelevant`),
    viewRadius: spec.viewRadius === undefined ? undefined : checkNumber(spec.viewRadius, `${where}.viewRadius`, 1, 1e6),
  };
}
