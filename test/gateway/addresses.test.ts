import { expect, test } from 'vitest';
import { AddressLimits } from '../../transport/socket/address-limits.ts';
import { clientAddressOf, networksOf, privateNetworks } from '../../transport/socket/client-address.ts';

const addressOf = (remoteAddress, forwarded?, trusted = privateNetworks) =>
  clientAddressOf({ headers: { 'x-forwarded-for': forwarded }, socket: { remoteAddress } } as any, networksOf(trusted));

test.each([
  ['a player with no proxy', '203.0.113.5', undefined, '203.0.113.5'],
  ['a player who claims another address', '203.0.113.5', '198.51.100.1', '203.0.113.5'],
  ['the same behind a proxy', '127.0.0.1', '198.51.100.1, 10.0.0.1, 203.0.113.5', '203.0.113.5'],
  ['two proxies', '::1', '203.0.113.5, 10.0.0.7', '203.0.113.5'],
  ['a proxy that adds ports', '10.0.0.7', '203.0.113.5:4711', '203.0.113.5'],
  ['IPv4 on an IPv6 socket', '::ffff:203.0.113.5', undefined, '203.0.113.5'],
  ['an IPv6 subscriber', '::ffff:127.0.0.1', '[2001:DB8:0:07::1]:80', '2001:db8:0:7::/64'],
  ['a short IPv6 address', '2001:db8::1', undefined, '2001:db8:0:0::/64'],
  ['text that is no address', '127.0.0.1', '\u001b[2J', 'unknown'],
  ['a load test on this machine', '127.0.0.1', undefined, undefined],
])('%s', (_, remote, forwarded, expected) => expect(addressOf(remote, forwarded)).toBe(expected));

test('trustProxy replaces the default, and refuses what is no network', () => {
  expect(addressOf('127.0.0.1', '203.0.113.5', [])).toBe('127.0.0.1');
  expect(addressOf('198.51.100.9', '203.0.113.5', ['198.51.100.0/24'])).toBe('203.0.113.5');
  for (const bad of ['proxy.example', '10.0.0.0/33', '10.0.0.0/'])
    expect(() => networksOf([bad])).toThrow('trustProxy has');
});

test('an address has its own share of guests and connections, regains it, and is then forgotten', () => {
  let now = 0;
  const limits = new AddressLimits({ connectionsPerAddress: 2, guestsPerAddress: 3 }, () => now);

  expect([1, 2, 3, 4].map(() => limits.admitGuest('a'))).toEqual([true, true, true, false]);
  expect(limits.admitGuest('b')).toBe(true);
  const open = [limits.connect('a')!, limits.connect('a')!];
  open[0]();
  expect(limits.connect('a'), 'opened too fast').toBeUndefined();
  now += 1_201_000;
  expect([1, 2].map(() => limits.admitGuest('a'))).toEqual([true, false]);
  open[0] = limits.connect('a')!;
  expect(limits.connect('a'), 'too many open').toBeUndefined();

  for (const close of open) close();
  now += 3_600_000;
  limits.admitGuest('c');
  expect(limits.size).toBe(1);
});
