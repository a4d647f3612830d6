/** In the order of the tree. */
export const addressTypes = ['host', 'mesh', 'scope', 'container', 'portal', 'session', 'entity'];

export const typeOf = (address: string): string => address.split('/', 1)[0];

/** For people to read. Two addresses may look alike this way, so it is never sent. */
export function readable(address: string): string {
  try {
    return decodeURIComponent(address);
  } catch {
    return address;
  }
}

/** What follows the type. */
export const nameOf = (address: string): string => readable(address.slice(address.indexOf('/') + 1));

export const linkAddress = (portal: string, party: string): string => `${portal}#${encodeURIComponent(party)}`;

/** A link is known by its portal and its party. Messages for it go to the portal. */
export function splitLink(address: string): { readonly target: string; readonly party?: string } {
  const [target, party] = typeOf(address) === 'portal' ? address.split('#') : [address];
  return { target, party: party && readable(party) };
}

/** Entity ids are long, and the end of the ULID is what tells two apart. */
export const shortId = (id: string): string => id.replace(/:[0-9A-Z]{21}([0-9A-Z]{5}).*$/, ' $1');
