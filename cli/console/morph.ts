const keyOf = (node: Node): string | undefined => (node instanceof HTMLElement ? node.dataset.key : undefined);

function copyAttributes(from: HTMLElement, to: HTMLElement): void {
  for (const name of new Set([...from.getAttributeNames(), ...to.getAttributeNames()])) {
    const value = from.getAttribute(name);
    // Whether a <details> is open is its reader's choice.
    if (name === 'open' || value === to.getAttribute(name)) continue;
    if (value === null) to.removeAttribute(name);
    // The page's content security policy forbids setting a style as an attribute.
    else if (name === 'style') to.style.cssText = value;
    else to.setAttribute(name, value);
  }
}

function update(old: Node | undefined, next: Node): Node {
  if (old?.nodeName !== next.nodeName) return next;
  if (old instanceof Text) {
    if (old.data !== next.nodeValue) old.data = next.nodeValue!;
    return old;
  }
  if (!(old instanceof HTMLElement && next instanceof HTMLElement)) return next;
  copyAttributes(next, old);
  old.onclick = next.onclick;
  morph(old, [...next.childNodes]);
  return old;
}

/**
 * Makes `parent`'s children look like `wanted`, changing only what differs, so that selected text, the focus and a chosen
 * option all last. Children are paired by `data-key`, or else in order. Of their listeners, only `onclick` is renewed.
 */
export function morph(parent: Node, wanted: readonly Node[]): void {
  const old = Map.groupBy(parent.childNodes, keyOf);
  const nodes = wanted.map((next) => update(old.get(keyOf(next))?.shift(), next));
  const kept = new Set(nodes);
  for (const child of Array.from(parent.childNodes)) if (!kept.has(child)) child.remove();
  let cursor: Node | null = parent.firstChild;
  for (const node of nodes) {
    if (node === cursor) cursor = node.nextSibling;
    else parent.insertBefore(node, cursor);
  }
}
