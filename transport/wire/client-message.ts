import { quote, SeamlineError } from '../../runtime/base/error.ts';
import { checkFields, checkList, checkName, checkNumber, seal } from '../../runtime/base/value.ts';
import { unpackPlain } from './plain-pack.ts';
import { type ClientMessage, type Hello, messageTypes } from './play-protocol.ts';

const openingBracket = 0x5b;

const count = (value: unknown, what: string): number => checkNumber(value, what, 0, Number.MAX_SAFE_INTEGER, true);

const moment = (value: unknown, what: string): number => checkNumber(value, what, 0, Number.MAX_SAFE_INTEGER);

function text(value: unknown, what: string): string | undefined {
  if (value === undefined || typeof value === 'string') return value;
  throw new SeamlineError('BadValue', `${what} must be text.`);
}

function helloOf(fields: Readonly<Record<string, unknown>>): Hello {
  const { protocol, client, token, resume, began = 0, turn, confirmed = 0, contract } = fields;
  const order = turn === undefined ? undefined : checkList(turn, 'turn', 2);
  return {
    protocol: count(protocol, 'protocol'),
    client: checkName(client, 'client'),
    token: text(token, 'token'),
    ticket: text(fields.ticket, 'ticket'),
    resume: resume === true,
    began: moment(began, 'began'),
    turn: order && [checkName(order[0], "turn's page"), count(order[1], "turn's count")],
    confirmed: count(confirmed, 'confirmed'),
    contract: text(contract, 'contract'),
  };
}

function decodeHello(bytes: Uint8Array): ClientMessage {
  let parsed: unknown;
  try {
    parsed = JSON.parse(new TextDecoder().decode(bytes));
  } catch {
    throw new SeamlineError('BadValue', 'The message is not JSON.');
  }
  const [type, fields] = checkList(parsed, 'The message', 6);
  if (type === 'hello') return [type, helloOf(checkFields(fields, 'hello'))];
  throw new SeamlineError('BadValue', `Only a hello is JSON. Send ${quote(type)} in MessagePack.`);
}

/** Checks everything about a client's message that does not depend on the game. Throws only a SeamlineError. */
export function decodeClientMessage(bytes: Uint8Array): ClientMessage {
  if (bytes[0] === openingBracket) return decodeHello(bytes);
  const [number, first, second, third, fourth, fifth] = checkList(unpackPlain(bytes), 'The message', 6);
  const type = typeof number === 'number' ? messageTypes[number] : undefined;
  if (type === 'input') return [type, count(first, "The input's tick"), seal(second, 'input')];
  if (type === 'command') {
    const numbers = [count(first, "The command's number"), count(second, 'confirmed')] as const;
    return [
      type,
      ...numbers,
      moment(third, 'seenTick'),
      checkName(fourth, "The command's name"),
      seal(fifth, 'payload'),
    ];
  }
  if (type === 'ping') return [type, moment(first, 'sentAt')];
  if (type === 'warm')
    return [type, count(first, 'The request'), text(second, 'The error')?.slice(0, 300).toWellFormed()];
  if (type === 'logout') return [type];
  throw new SeamlineError('BadValue', `${quote(number)} is not a type of message.`);
}
