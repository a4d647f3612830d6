import { quote } from '../../runtime/base/error.ts';
import { checkName, type Fields } from '../../runtime/base/value.ts';
import { checkClaims } from '../../runtime/schema/claims.ts';
import { guestTokenMs } from '../../runtime/topology/signing-keys.ts';
import type { Socket } from '../../transport/socket/socket.ts';
import type { CloseReason } from '../../transport/wire/play-protocol.ts';
import type { Login } from '../session/login.ts';
import type { HostContext } from '../shared/host-context.ts';
import { issueGuestToken, readGuestToken } from './guest-token.ts';

export type AuthenticatorContext = Pick<
  HostContext,
  'game' | 'options' | 'address' | 'report' | 'reportError' | 'placement' | 'entropy'
>;

type Identified =
  | Pick<Login, 'identity' | 'claims' | 'token' | 'tokenUntil'>
  | { readonly fault: string; readonly reason?: CloseReason };

/** Finds who is behind a token: by the game's `authenticate`, or else as a guest. */
export class Authenticator {
  #hasWarned = false;

  constructor(private readonly context: AuthenticatorContext) {}

  async identify(socket: Pick<Socket, 'admitGuest'>, token: string | undefined): Promise<Identified> {
    const { game, options, address, reportError } = this.context;
    try {
      const known = token === undefined ? undefined : options.testLogins?.get(token);
      if (known) return known;
      if (!game.authenticate) return await this.#guest(socket, token);
      if (token === undefined) return { fault: 'This world needs a token: connect(world, { url, token }).' };
      const result = (await game.authenticate(token)) as Fields | null | undefined;
      return result ? this.#read(result) : { fault: 'The token was not accepted.' };
    } catch (error) {
      reportError(address, game.authenticate ? 'authenticate failed' : 'A guest could not be let in', error);
      return { reason: 'Busy', fault: "The server could not check the token. The server's log says why." };
    }
  }

  #read(result: Fields): Identified {
    const { game, address, report } = this.context;
    const identity = checkName(result.identity, "authenticate's identity");
    const stray = Object.keys(result).filter((name) => name !== 'identity' && name !== 'claims');
    // A game may return its whole account record, so this is no reason to keep the player out.
    if (stray.length > 0 && !this.#hasWarned) {
      this.#hasWarned = true;
      const names = stray.slice(0, 8).map((name) => quote(name));
      const advice = 'Return { identity, claims }, with what the game needs in claims.';
      report('warn', address, `authenticate returned ${names.join(', ')}, which nothing reads. ${advice}`);
    }
    return { identity, claims: checkClaims(game.world, result.claims) };
  }

  async #guest(socket: Pick<Socket, 'admitGuest'>, given: string | undefined): Promise<Identified> {
    if (given === undefined && !(await socket.admitGuest())) {
      const fault =
        "This address has reached its limit of new guests. The host's guestsPerAddress sets that, and behind a proxy it needs trustProxy.";
      return { reason: 'Busy', fault };
    }
    const { game, placement, entropy } = this.context;
    const who =
      given === undefined
        ? { identity: `guest-${entropy().slice(0, 20)}` }
        : readGuestToken(placement.signingKeys, given, placement.runTime);
    if ('fault' in who) return who;
    const token = issueGuestToken(placement.signingKeys, who.identity, placement.runTime);
    return { ...who, token, tokenUntil: placement.runTime + guestTokenMs, claims: checkClaims(game.world, undefined) };
  }
}
