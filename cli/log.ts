import type { Problem } from '../api/host.ts';
import { explain } from './explain.ts';

export type Log = (level: 'info' | Problem['level'], message: string, details?: Details) => void;

type Details = Partial<Pick<Problem, 'address' | 'cause'>> & Readonly<Record<string, unknown>>;

export interface LogFlags {
  readonly logFormat?: 'json' | 'text';
  readonly logLevel: 'info' | 'warn' | 'error';
  /** With it, processes share the output, so text too names its host. */
  readonly hosts?: number;
}

export const logLevels = ['info', 'warn', 'error'] as const;

/** An address or a message can hold a player's text, which must not forge a line or drive the terminal. */
export const printable = (text: string): string =>
  text.replaceAll(/\p{Cc}/gu, (character) => `\\x${character.charCodeAt(0).toString(16).padStart(2, '0')}`);

/** The same for text that may have several lines, or quote source code. */
export const printableLines = (text: string): string =>
  text.replaceAll('\r\n', '\n').replaceAll(/[^\n\t]+/g, printable);

const prefixedLog =
  (prefix: string): Log =>
  (level, message, { address, cause } = {}) => {
    if (level === 'info') return console.log(prefix + message);
    const frames = cause instanceof Error ? explain(cause).slice(cause.message.length) : '';
    const lines = `${prefix}${level}${address ? ` ${address}` : ''}: ${message}`.split('\n').map(printable);
    console.error(lines.join('\n  ') + frames.split('\n').map(printable).join('\n'));
  };

export const textLog = prefixedLog('');

async function jsonLog(host: string): Promise<Log> {
  const { pino } = await import('pino');
  const options = { base: { host, pid: process.pid }, formatters: { level: (level: string) => ({ level }) } };
  const [out, errors] = [process.stdout, process.stderr].map((stream) => pino(options, stream));
  return (level, message, { cause, ...details } = {}) =>
    (level === 'info' ? out : errors)[level]({ ...details, err: cause, msg: message });
}

/** Text for a person at a terminal, and otherwise a line of JSON for each entry. Problems go to standard error. */
export async function openLog({ logFormat, logLevel, hosts }: LogFlags, host: string): Promise<Log> {
  const text = hosts ? prefixedLog(`[${printable(host)}] `) : textLog;
  const log = (logFormat ?? (process.stdout.isTTY ? 'text' : 'json')) === 'text' ? text : await jsonLog(host);
  return (level, ...rest) => {
    if (logLevels.indexOf(level) >= logLevels.indexOf(logLevel)) log(level, ...rest);
  };
}
