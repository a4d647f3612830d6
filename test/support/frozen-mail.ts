// Messages within a host are not copied, so nobody may change one. Importing this makes any such change throw.

import { LocalPacket } from '../../runtime/replication/local-packet.ts';
import { freeze } from '../../runtime/base/value.ts';
import { Courier } from '../../transport/bus/courier.ts';

// oxlint-disable-next-line typescript/unbound-method -- it is called with its own `this`
const { carry } = Courier.prototype;
Courier.prototype.carry = function (receive, message) {
  if (!ArrayBuffer.isView(message)) freeze(message instanceof LocalPacket ? message.readNews() : message);
  carry.call(this, receive, message);
};
