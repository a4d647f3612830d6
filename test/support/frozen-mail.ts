// Messages within a host are not copied, so nobody may change one. Importing this makes any such change throw.

import { Courier } from '../../actors/host/courier.ts';
import { LocalPacket } from '../../runtime/replication/local-packet.ts';
import { freeze } from '../../runtime/state/value.ts';

// oxlint-disable-next-line typescript/unbound-method -- it is called with its own `this`
const { carry } = Courier.prototype;
Courier.prototype.carry = function (receive, message) {
  freeze(message instanceof LocalPacket ? message.news : message);
  carry.call(this, receive, message);
};
