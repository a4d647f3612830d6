import type { IncomingMessage } from 'node:http';
import { BlockList, isIP } from 'node:net';
import { quote, SeamlineError } from '../../runtime/base/error.ts';

/** Loopback and private networks, which no player on the internet can come from. */
export const privateNetworks = ['127.0.0.0/8', '10.0.0.0/8', '172.16.0.0/12', '192.168.0.0/16', '::1', 'fc00::/7'];

const familyOf = (address: string): 'ipv4' | 'ipv6' => (isIP(address) === 4 ? 'ipv4' : 'ipv6');

/** Each entry is an address, or a network such as `10.0.0.0/8`. */
export function networksOf(entries: readonly unknown[]): BlockList {
  const networks = new BlockList();
  for (const entry of entries) {
    const [, address = '', bits] = /^([^/]+)(?:\/(\d+))?$/.exec(String(entry)) ?? [];
    const most = isIP(address) === 4 ? 32 : 128;
    if (!isIP(address) || Number(bits) > most) {
      const message = `trustProxy has ${quote(entry)}. Write an address, or a network such as "10.0.0.0/8".`;
      throw new SeamlineError('BadOption', message);
    }
    networks.addSubnet(address, Number(bits ?? most), familyOf(address));
  }
  return networks;
}

/** One subscriber has a whole IPv6 /64, so that counts as one address. */
function subscriberOf(address: string): string {
  if (isIP(address) === 0) return 'unknown';
  const ipv4 = /(?:^|^::ffff:)([\d.]+)$/i.exec(address)?.[1];
  if (ipv4) return ipv4;
  const [head, tail = []] = address.split('::').map((half) => half.split(':').filter(Boolean));
  const groups = [...head, ...Array<string>(8 - head.length - tail.length).fill('0'), ...tail].slice(0, 4);
  return `${groups.map((group) => Number.parseInt(group, 16).toString(16)).join(':')}::/64`;
}

/**
 * Whose limits a request counts against: the nearest sender that is not trusted. Each proxy appends its client to
 * `X-Forwarded-For`, and what stands before that is the client's own word. Nothing if every sender is trusted.
 */
export function clientAddressOf({ headers, socket }: IncomingMessage, trusted: BlockList): string | undefined {
  // A Unix socket has no address, and only a program on this machine can reach it.
  const senders = [...String(headers['x-forwarded-for'] ?? '').split(','), socket.remoteAddress ?? ''];
  const client = senders
    .map((sender) => sender.trim().replace(/^\[(.+)\](?::\d+)?$|^([\d.]+):\d+$/, '$1$2'))
    .findLast((sender) => sender !== '' && !(isIP(sender) && trusted.check(sender, familyOf(sender))));
  return client && subscriberOf(client);
}
