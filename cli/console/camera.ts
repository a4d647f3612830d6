import type { ContainerInfo } from '../../api/index.ts';

const marginPixels = 34;
/** A pointer that has moved less than this has clicked, and not dragged. */
const clickPixels = 4;

/** Looks down on a scope, with +x to the right and +z down the screen. Drag to pan, and scroll to zoom. */
export class Camera {
  /** Pixels to the metre. */
  scale = 1;
  /** Until its user moves it, it keeps every container in view. */
  isFitting = true;
  #x = 0;
  #z = 0;
  #width = 0;
  #height = 0;

  constructor(
    private readonly canvas: HTMLCanvasElement,
    clicked: (x: number, y: number) => void,
  ) {
    let dragged = 0;
    canvas.onpointerdown = ({ pointerId }) => {
      dragged = 0;
      canvas.setPointerCapture(pointerId);
    };
    canvas.onpointermove = ({ buttons, movementX, movementY }) => {
      if (buttons === 0 || (dragged += Math.hypot(movementX, movementY)) < clickPixels) return;
      this.isFitting = false;
      this.#x -= movementX / this.scale;
      this.#z -= movementY / this.scale;
    };
    canvas.onclick = ({ offsetX, offsetY }) => dragged < clickPixels && clicked(offsetX, offsetY);
    canvas.onwheel = (event) => {
      event.preventDefault();
      const scale = Math.min(500, Math.max(1e-7, this.scale * 1.002 ** -event.deltaY));
      this.#x += (event.offsetX - this.#width / 2) * (1 / this.scale - 1 / scale);
      this.#z += (event.offsetY - this.#height / 2) * (1 / this.scale - 1 / scale);
      this.scale = scale;
      this.isFitting = false;
    };
  }

  /** Call it before each frame. */
  frame(boxes: readonly ContainerInfo[]): void {
    this.#width = this.canvas.clientWidth;
    this.#height = this.canvas.clientHeight;
    if (!this.isFitting || boxes.length === 0) return;
    const [[left, right], [top, bottom]] = [0, 2].map((axis) => [
      boxes.reduce((least, { center, size }) => Math.min(least, center[axis] - size[axis] / 2), Infinity),
      boxes.reduce((most, { center, size }) => Math.max(most, center[axis] + size[axis] / 2), -Infinity),
    ]);
    this.#x = (left + right) / 2;
    this.#z = (top + bottom) / 2;
    const room = (pixels: number): number => Math.max(1, pixels - 2 * marginPixels);
    this.scale = Math.min(room(this.#width) / (right - left), room(this.#height) / (bottom - top));
  }

  /** Goes to a point, and closes in if a container would be only a speck. */
  focus(x: number, z: number): void {
    this.#x = x;
    this.#z = z;
    this.scale = Math.max(this.scale, 1);
    this.isFitting = false;
  }

  point(x: number, z: number): [number, number] {
    return [(x - this.#x) * this.scale + this.#width / 2, (z - this.#z) * this.scale + this.#height / 2];
  }

  rectangle({ center, size }: ContainerInfo): [left: number, top: number, width: number, height: number] {
    const [left, top] = this.point(center[0] - size[0] / 2, center[2] - size[2] / 2);
    return [left, top, size[0] * this.scale, size[2] * this.scale];
  }
}
