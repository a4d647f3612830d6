import type { Client } from 'seamline/client';
import { MathUtils } from 'three';
import type { Wilds } from '../world.ts';

/** Whether a key is meant for a field, a focused button or the browser, and not for the game. */
export const isForPage = ({ target, code, ctrlKey, metaKey, altKey }: KeyboardEvent): boolean =>
  ctrlKey ||
  metaKey ||
  altKey ||
  (target as Element).matches?.(code === 'Space' ? 'input, select, button, summary' : 'input, select');

/** Where the player looks and what they hold down, from the keyboard, the mouse or a touch screen. */
export class Controls {
  /** Of the camera, in radians. At 0 it looks along +z. */
  heading = 0;
  pitch = 0.3;
  metres = 11;
  /** The touch stick, each way from -1 to 1. */
  stick = { right: 0, forward: 0 };
  readonly #held = new Set<string>();
  /** A tap can begin and end between two ticks. */
  #wantsJump = false;

  jump(): void {
    this.#wantsJump = true;
  }

  /** Turns by the arrow keys. */
  advance(seconds: number): void {
    this.heading += 2.2 * seconds * this.#axis(['ArrowLeft'], ['ArrowRight']);
  }

  /** Listens until the signal is aborted. Dragging on the `surface` looks around. */
  bind(client: Client<Wilds>, surface: HTMLElement, signal: AbortSignal): void {
    const held = this.#held;
    const fingers = new Map<number, PointerEvent>();
    const look = (event: PointerEvent): void => {
      const last = fingers.get(event.pointerId);
      if (!last) return;
      fingers.set(event.pointerId, event);
      this.heading -= (event.clientX - last.clientX) / 180;
      this.pitch = MathUtils.clamp(this.pitch + (event.clientY - last.clientY) / 240, 0.02, 1.3);
    };
    const zoom = ({ deltaY }: WheelEvent): void =>
      void (this.metres = MathUtils.clamp(this.metres * 1.001 ** deltaY, 4, 28));

    addEventListener('keydown', (event) => isForPage(event) || held.add(event.code), { signal });
    addEventListener('keyup', ({ code }) => held.delete(code), { signal });
    // A key that is let go in another tab sends no keyup to this one.
    addEventListener('blur', () => held.clear(), { signal });
    surface.addEventListener('pointerdown', (event) => fingers.set(event.pointerId, event), { signal });
    surface.addEventListener('wheel', zoom, { signal, passive: true });
    surface.addEventListener('contextmenu', (event) => event.preventDefault(), { signal });
    addEventListener('pointermove', look, { signal });
    for (const type of ['pointerup', 'pointercancel'] as const)
      addEventListener(type, ({ pointerId }) => fingers.delete(pointerId), { signal });
    client.input(() => this.#sample());
  }

  #axis(plus: string[], minus: string[]): number {
    const isDown = (codes: string[]): number => Number(codes.some((code) => this.#held.has(code)));
    return isDown(plus) - isDown(minus);
  }

  /** The rules take a direction in the world's axes. */
  #sample(): { x: number; z: number; jump: boolean } {
    const forward = this.stick.forward + this.#axis(['KeyW', 'ArrowUp'], ['KeyS', 'ArrowDown']);
    const right = this.stick.right + this.#axis(['KeyD'], ['KeyA']);
    const [sin, cos] = [Math.sin(this.heading), Math.cos(this.heading)];
    const length = Math.max(1, Math.hypot(forward, right));
    const rounded = (part: number): number => Math.round((100 * part) / length) / 100;
    const jump = this.#wantsJump || this.#held.has('Space');
    this.#wantsJump = false;
    return { x: rounded(forward * sin - right * cos), z: rounded(forward * cos + right * sin), jump };
  }
}
