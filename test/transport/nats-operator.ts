import { nkeys } from 'nats';

interface KeyPair {
  getPublicKey(): string;
  getSeed(): Uint8Array;
  sign(input: Uint8Array): Uint8Array;
}

const base64 = (value: object) => Buffer.from(JSON.stringify(value)).toString('base64url');

function issue(issuer: KeyPair, subject: KeyPair, nats: object): string {
  const claims = { iss: issuer.getPublicKey(), sub: subject.getPublicKey(), nats: { version: 2, ...nats } };
  const body = `${base64({ typ: 'JWT', alg: 'ed25519-nkey' })}.${base64(claims)}`;
  return `${body}.${Buffer.from(issuer.sign(Buffer.from(body))).toString('base64url')}`;
}

/** A new operator with one account and one user: the server's configuration, and the text of the user's .creds file. */
export function makeOperator(): { config: string; credentials: string } {
  const [operator, account, user]: KeyPair[] = [nkeys.createOperator(), nkeys.createAccount(), nkeys.createUser()];
  const unlimited = { subs: -1, data: -1, payload: -1 };
  const accountJwt = issue(operator, account, { type: 'account', limits: { ...unlimited, conn: -1, wildcards: true } });
  const block = (title: string, text: string) => `-----BEGIN ${title}-----\n${text}\n------END ${title}------\n\n`;
  return {
    config: [
      `operator: "${issue(operator, operator, { type: 'operator' })}"`,
      'resolver: MEMORY',
      `resolver_preload: { ${account.getPublicKey()}: "${accountJwt}" }`,
    ].join('\n'),
    credentials:
      block('NATS USER JWT', issue(account, user, { type: 'user', ...unlimited })) +
      block('USER NKEY SEED', Buffer.from(user.getSeed()).toString()),
  };
}
