type Numbers = Uint8Array | Uint32Array | Int32Array | Float64Array;

/** `array`, or a longer copy of it if it has fewer than `length` items. */
export function grown<A extends Numbers>(array: A, length: number): A {
  if (length <= array.length) return array;
  const longer = new (array.constructor as new (length: number) => A)(Math.ceil(length * 1.5) + 8);
  longer.set(array);
  return longer;
}
