import { Command } from 'commander';
import { type LoadReport, type LoadtestOptions, runLoadtest } from '../api/loadtest.ts';
import { list, wholeNumber } from './flags.ts';
import { findGame, importUserModule } from './load-game.ts';
import { stopRequested } from './signals.ts';

interface LoadtestFlags {
  readonly url: string[];
  readonly bots: number;
  readonly seconds: number;
  readonly joinsPerSecond: number;
  readonly script?: string;
  readonly json?: boolean;
}

const kilobytes = (bytes: number): string => `${(bytes / 1000).toFixed(1)} kB`;

const progressOf = (report: LoadReport): string =>
  `${report.seconds.toFixed(0).padStart(4)} s  ${report.playing}/${report.bots} playing  ${report.framesPerBotPerSecond} frames/s  ` +
  `${kilobytes(report.bytesPerBotPerSecond)}/s each  ${report.commands} commands  ${report.failures} failures` +
  (report.queued > 0 ? `  ${report.queued} queued` : '');

function summaryOf(report: LoadReport): string {
  const times = ({ p50, p99 }: LoadReport['joinMs']): string =>
    p50 === null ? 'none' : `median ${p50} ms, p99 ${p99} ms`;
  return [
    `Bots          ${report.playing} of ${report.bots} playing after ${report.seconds.toFixed(0)} s`,
    `Queued        ${report.queued}`,
    `Logins        ${times(report.joinMs)}`,
    `Frames        ${report.framesPerBotPerSecond} a second each; gaps ${times(report.frameGapMs)}`,
    `Traffic       ${kilobytes(report.bytesPerBotPerSecond)} a second each, for ${report.entitiesPerBot} entities in view`,
    `Commands      ${report.commands}; ${times(report.commandMs)}`,
    `Reconnects    ${report.reconnects}`,
    `Failures      ${report.failures}`,
    ...Object.entries(report.causes).map(([cause, count]) => `  ${count} x ${cause}`),
  ].join('\n');
}

/** The game or world that the bots are to play, and what their script exports. */
export async function loadBots(
  path: string,
  script: string | undefined,
): Promise<{ readonly subject: unknown } & Pick<LoadtestOptions, 'bot' | 'token'>> {
  const { entry } = findGame(path);
  const exported = await importUserModule(entry);
  const scripted = script === undefined ? {} : await importUserModule(findGame(script).entry);
  if (script !== undefined && typeof scripted.default !== 'function') {
    throw new Error(`${script} must export a bot as its default: (client, { index, random, every }) => { … }`);
  }
  return {
    subject: exported.game ?? exported.default ?? exported.world,
    bot: scripted.default as LoadtestOptions['bot'],
    token: scripted.token as LoadtestOptions['token'],
  };
}

async function loadtest(path: string, { url, script, json, ...flags }: LoadtestFlags): Promise<void> {
  const { subject, ...scripted } = await loadBots(path, script);
  const report = await runLoadtest(subject, {
    ...flags,
    ...scripted,
    urls: url,
    stopped: stopRequested(),
    onProgress: (progress) => console.error(progressOf(progress)),
  });
  console.log(json ? JSON.stringify(report) : summaryOf(report));
  if (report.failures > 0) process.exitCode = 1;
}

export const loadtestCommand = new Command('loadtest')
  .description('play a running world with scripted bots')
  .argument('[game]', "the game's folder, or a file that exports the game or its world", '.')
  .option('--url <urls>', 'gateways, with commas between', list, ['ws://127.0.0.1:3000/play'])
  .option('--bots <number>', 'how many', wholeNumber(1, 20_000), 50)
  .option('--seconds <number>', 'how long to play', wholeNumber(1, 86_400), 30)
  .option('--joins-per-second <number>', 'how fast bots arrive', wholeNumber(1, 10_000), 100)
  .option('--script <file>', 'a module whose default export drives each bot (default: bots only watch)')
  .option('--json', 'print the summary as one line of JSON')
  .action(loadtest);
