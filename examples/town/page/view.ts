import type { Client } from 'seamline/client';
import {
  BackSide,
  BoxGeometry,
  Mesh,
  MeshBasicMaterial,
  PerspectiveCamera,
  Plane,
  ReplaceStencilOp,
  Vector3,
  WebGLRenderer,
} from 'three';
import { aperture, areaOf } from '../layout.ts';
import type { Town } from '../world.ts';
import { type Eye, eyeBehind } from './camera.ts';
import { type Doorway, doorwaysOf, inDoorway } from './doorways.ts';
import { type Figure, trackFigures } from './figures.ts';
import { createGround } from './ground.ts';
import { Stage } from './stage.ts';

/** Clips nothing. With always one plane, three.js needs no second set of shaders. */
const noClip = new Plane(new Vector3(0, 1, 0), 1000);

/** Draws the scope that the camera is in, and then, through a stencil, the scope behind each doorway. */
export class View {
  /** What the last frame showed. */
  drawn: { readonly at: number; readonly eye: Eye; readonly figures: readonly Figure[] } | undefined;
  readonly #renderer: WebGLRenderer;
  readonly #camera = new PerspectiveCamera(55, 1, 0.2, 300);
  readonly #stages = { town: new Stage('town'), vault: new Stage('vault'), garden: new Stage('garden') };
  /** A shallow box, not a plane, so that it still fills the picture as the camera passes through. */
  readonly #opening = new Mesh(
    new BoxGeometry(2 * aperture.halfWidth - 0.12, 2 * aperture.halfHeight - 0.08, 0.5).translate(0, 0.02, 0.25),
    new MeshBasicMaterial({ side: BackSide, stencilWrite: true, stencilZPass: ReplaceStencilOp }),
  );

  constructor(canvas: HTMLCanvasElement, client: Client<Town>) {
    this.#renderer = new WebGLRenderer({ canvas, antialias: true, stencil: true });
    this.#renderer.autoClear = false;
    this.#camera.matrixAutoUpdate = false;
    this.#opening.matrixAutoUpdate = false;
    this.#stages.town.add(createGround(client));
    this.#resize();
    addEventListener('resize', () => this.#resize());
    const figuresNow = trackFigures(client);
    this.#renderer.setAnimationLoop(() => {
      const doorways = doorwaysOf(client);
      this.drawn = { at: performance.now(), eye: eyeBehind(client.me, doorways), figures: figuresNow(doorways) };
      this.#draw(this.drawn.eye, doorways);
    });
  }

  #resize(): void {
    this.#renderer.setPixelRatio(Math.min(2, devicePixelRatio));
    this.#renderer.setSize(innerWidth, innerHeight);
    this.#camera.aspect = innerWidth / innerHeight;
    this.#camera.updateProjectionMatrix();
  }

  #draw(eye: Eye, doorways: readonly Doorway[]): void {
    const renderer = this.#renderer;
    renderer.setClearColor(this.#stages[areaOf(eye.scopeKey)].sky);
    renderer.clear();
    this.#drawScope(eye, noClip);

    const point = new Vector3().setFromMatrixPosition(eye.pose);
    const ahead = doorways.filter((doorway) => doorway.from === eye.scopeKey && inDoorway(doorway, point).z <= 0);
    for (const [index, { face, to }] of ahead.entries()) {
      this.#opening.matrix.copy(face);
      this.#opening.updateMatrixWorld(true);
      this.#opening.material.color.copy(this.#stages[areaOf(to)].sky);
      this.#opening.material.stencilRef = index + 1;
      renderer.render(this.#opening, this.#camera);
    }
    renderer.clearDepth();

    const gl = renderer.getContext();
    const { stencil } = renderer.state.buffers;
    for (const [index, { face, through, to }] of ahead.entries()) {
      stencil.setTest(true);
      stencil.setFunc(gl.EQUAL, index + 1, 0xff);
      stencil.setOp(gl.KEEP, gl.KEEP, gl.KEEP);
      // Or else each material would switch the test off again.
      stencil.setLocked(true);
      const pastFace = new Plane(new Vector3(0, 0, 1), 0).applyMatrix4(face).applyMatrix4(through);
      this.#drawScope({ scopeKey: to, pose: eye.pose.clone().premultiply(through) }, pastFace);
      stencil.setLocked(false);
    }
  }

  #drawScope({ scopeKey, pose }: Eye, clip: Plane): void {
    const stage = this.#stages[areaOf(scopeKey)];
    stage.show(this.drawn!.figures.filter((figure) => figure.scopeKey === scopeKey));
    this.#camera.matrix.copy(pose);
    this.#camera.updateMatrixWorld(true);
    this.#renderer.clippingPlanes = [clip];
    this.#renderer.render(stage, this.#camera);
  }
}
