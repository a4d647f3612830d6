/** A number from 0 up to 1 that looks random, and is the same for this text in every tab. */
export function scatter(text: string): number {
  let hash = 0;
  for (let index = 0; index < text.length; index++) hash = (hash * 7919 + text.charCodeAt(index) * 613) % 1009;
  return hash / 1009;
}
