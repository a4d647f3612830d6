import { type Command, InvalidArgumentError, Option } from 'commander';
import type { AdminOptions, NatsOptions } from '../api/host.ts';

export const wholeNumber =
  (min: number, max: number) =>
  (text: string): number => {
    if (/^\s*\d+\s*$/.test(text) && Number(text) >= min && Number(text) <= max) return Number(text);
    throw new InvalidArgumentError(`It must be a whole number from ${min} to ${max}.`);
  };

export const list = (text: string): string[] =>
  text
    .split(',')
    .map((item) => item.trim())
    .filter(Boolean);

/** A flag that can also be set as `SEAMLINE_<NAME>`. */
export function flag(flags: string, description: string, parse?: (text: string) => unknown): Option {
  const option = new Option(flags, description);
  if (parse) option.argParser(parse);
  return option.env(`SEAMLINE_${option.name().toUpperCase().replaceAll('-', '_')}`);
}

export const portFlag = (): Option =>
  new Option('--port <number>', "the players' port; 0 picks a free one")
    .env('PORT')
    .default(3000)
    .argParser(wholeNumber(0, 65_535));

export const postgresFlag = (): Option =>
  flag('--postgres <url>', 'the database for search; safer in the environment (default: an embedded one)');

export interface AdminFlags {
  readonly adminPort?: number;
  readonly adminBind?: string;
  readonly adminToken?: string;
  readonly adminHostnames?: string[];
}

export const withAdminFlags = (command: Command): Command =>
  command
    .addOption(flag('--admin-port <number>', "the admin side's port (default: a free one)", wholeNumber(0, 65_535)))
    .addOption(flag('--admin-bind <address>', 'its address (default: 127.0.0.1)'))
    .addOption(flag('--admin-token <text>', 'its token; safer in the environment (default: a random one)'))
    .addOption(flag('--admin-hostnames <names>', 'names that it goes by, with commas between', list));

export const adminOptionsOf = (flags: AdminFlags): AdminOptions => ({
  port: flags.adminPort,
  bind: flags.adminBind,
  token: flags.adminToken,
  hostnames: flags.adminHostnames,
});

export interface NatsFlags {
  readonly nats?: string;
  readonly mesh?: string;
  readonly replicas?: number;
  readonly natsUser?: string;
  readonly natsPassword?: string;
  readonly natsToken?: string;
  readonly natsCreds?: string;
  readonly natsTls?: boolean;
  readonly natsCa?: string;
  readonly natsCert?: string;
  readonly natsKey?: string;
}

export const withNatsFlags = (command: Command): Command =>
  command
    .addOption(flag('--nats <servers>', 'NATS servers, with commas between'))
    .addOption(flag('--mesh <name>', 'keeps apart the meshes that share a cluster (default: "default")'))
    .addOption(flag('--replicas <number>', 'copies of the journals (default: 3 on a cluster)', wholeNumber(1, 5)))
    .addOption(flag('--nats-user <name>', 'a NATS user'))
    .addOption(flag('--nats-password <text>', "that user's password; safer in the environment"))
    .addOption(flag('--nats-token <text>', 'a NATS token; safer in the environment'))
    .addOption(flag('--nats-creds <file>', 'a NATS .creds file'))
    .addOption(new Option('--nats-tls', 'insist on TLS'))
    .addOption(flag('--nats-ca <file>', "the authority that signed the servers' certificates"))
    .addOption(flag('--nats-cert <file>', 'a client certificate'))
    .addOption(flag('--nats-key <file>', "that certificate's key"));

export function natsOptionsOf(flags: NatsFlags): NatsOptions | undefined {
  const { nats: servers, mesh, replicas, natsCa: caFile, natsCert: certFile, natsKey: keyFile } = flags;
  const { natsUser: user, natsPassword: password, natsToken: token, natsCreds: credentialsFile } = flags;
  const tls = (caFile ?? certFile ?? keyFile) ? { caFile, certFile, keyFile } : flags.natsTls;
  const rest = { mesh, replicas, user, password, token, credentialsFile, tls };
  if (servers !== undefined) return { servers, ...rest };
  if (Object.values(rest).some((value) => value !== undefined))
    throw new Error('The NATS options need --nats <servers>.');
  return undefined;
}
