import type { Client, MeshView, Off, PortalWindow } from 'seamline/client';
import {
  Color,
  DoubleSide,
  Frustum,
  Matrix4,
  Mesh,
  MeshBasicMaterial,
  PerspectiveCamera,
  Plane,
  PlaneGeometry,
  Vector3,
  WebGLRenderer,
} from 'three';
import { placement } from '../../catalog.ts';
import { caveAperture, timeOfDay } from '../../terrain.ts';
import type { Wilds } from '../../world.ts';
import type { Controls } from '../controls.ts';
import { deedOf, siteOf, type Tool } from '../deeds.ts';
import { areasOf, Borders } from './borders.ts';
import { boxesOf, Camera } from './camera.ts';
import { createCave } from './cave.ts';
import { Figures, poseOf } from './figures.ts';
import { Labels } from './labels.ts';
import { Land } from './land.ts';
import { Preview } from './preview.ts';
import { quality } from './quality.ts';
import { Sky } from './sky.ts';
import { Stage } from './stage.ts';

/** What the panels have chosen to show. */
export interface Choices {
  readonly tool: Tool | null;
  readonly isBuilding: boolean;
  readonly mesh: MeshView | undefined;
}

const landMetres = 120;
const [white, gold] = [new Color('white'), new Color('#ffe066')];
/** Clips nothing. With always one plane, three.js needs no second set of shaders. */
const noClip = new Plane(new Vector3(0, 1, 0), 1000);

/** Draws the player's scope, and the one behind the cave's doorway. */
export class View {
  choices: Choices = { tool: null, isBuilding: false, mesh: undefined };
  frames = 0;
  readonly camera = new Camera(55, 1, 0.15, 450);
  readonly renderer = new WebGLRenderer({ antialias: quality.antialias });
  readonly #wilds = new Stage();
  readonly #cave = createCave();
  readonly #sky = new Sky(this.#wilds);
  readonly #land = new Land();
  readonly #borders = new Borders();
  readonly #preview = new Preview();
  readonly #labels = new Labels();
  /** It writes only depth, which keeps the near scope from being drawn over the far one. */
  readonly #doorway = new Mesh(
    new PlaneGeometry(2 * caveAperture.halfWidth, 2 * caveAperture.halfHeight),
    new MeshBasicMaterial({ colorWrite: false, side: DoubleSide }),
  );
  readonly #figures: Figures;
  readonly #stops: Off[];
  #areas = '';
  #drawnAt = -Infinity;

  constructor(
    private readonly client: Client<Wilds>,
    private readonly controls: Controls,
    private readonly parent: HTMLElement,
  ) {
    const { renderer } = this;
    renderer.autoClear = false;
    renderer.shadowMap.enabled = quality.hasShadows;
    parent.replaceChildren(renderer.domElement, this.#labels.element);
    this.#wilds.add(this.#land, this.#preview);
    this.#figures = new Figures(client, this.camera, this.#stageOf);
    this.#stops = [
      client.onEnter('player', (player) => player.on('swung', ({ at }) => this.#figures.swung(player, at))),
      client.onCell(
        (cell) => {
          const [remove, rocks] = [this.#land.addCell(cell), boxesOf(cell.geometry)];
          this.camera.rocks.add(rocks);
          return () => this.camera.rocks.delete(rocks) && remove();
        },
        { radius: landMetres, windows: true },
      ),
    ];
    renderer.setAnimationLoop((at) => {
      if (at - this.#drawnAt < 1000 / quality.framesPerSecond - 4) return;
      this.#frame(Math.min(0.5, (at - this.#drawnAt) / 1000));
      this.#drawnAt = at;
    });
  }

  dispose(): void {
    for (const stop of this.#stops) stop();
    this.renderer.setAnimationLoop(null);
    this.renderer.dispose();
    this.renderer.forceContextLoss();
  }

  readonly #stageOf = (scopeKey: string): Stage => (scopeKey === '' ? this.#wilds : this.#cave);

  #frame(seconds: number): void {
    const { client, camera, controls, renderer } = this;
    const { mesh } = this.choices;
    const stage = this.#stageOf(client.me.scopeKey);
    this.#fit();
    controls.advance(seconds);
    camera.follow(client, controls, mesh !== undefined, seconds);
    this.#arrange(stage, seconds);
    this.#labels.show(client, mesh, camera);
    renderer.clear();
    for (const window of client.windows) this.#drawThrough(window);
    this.#render(stage, camera, camera.subject, noClip);
    this.frames++;
  }

  #fit(): void {
    const { clientWidth, clientHeight } = this.parent;
    const ratio = Math.min(devicePixelRatio, Math.sqrt(quality.maxPixels / (clientWidth * clientHeight)));
    const [width, height] = [clientWidth, clientHeight].map((pixels) => Math.floor(pixels * ratio));
    const canvas = this.renderer.domElement;
    if (canvas.width === width && canvas.height === height) return;
    this.renderer.setSize(width, height, false);
    Object.assign(this.camera, { aspect: width / height, fov: width < height ? 75 : 55 }).updateProjectionMatrix();
  }

  /** Puts on the stages all that moves or changes. */
  #arrange(stage: Stage, seconds: number): void {
    const { client, camera, controls } = this;
    const { tool, isBuilding, mesh } = this.choices;
    for (const each of [this.#wilds, this.#cave]) each.clearFigures();
    this.#figures.draw(seconds, mesh !== undefined);
    const flicker = 1 + 0.15 * Math.sin(13 * client.now);
    this.#wilds.put(
      'flame',
      new Matrix4().makeRotationY((2 * client.now) % 7).scale(new Vector3(1, flicker, 1)),
      white,
    );
    Object.assign(this.#wilds.fog, { near: 20 + camera.metres, far: landMetres + 15 + camera.metres });

    const target = deedOf(client, controls.heading, tool)?.target;
    if (target) this.#figures.ring(target, 1.5, gold);
    this.#preview.visible = tool !== null && tool !== 'remove';
    if (tool !== null && tool !== 'remove') {
      const { at, isGood } = siteOf(client, controls.heading, tool);
      this.#preview.show(tool, placement(tool, at), isGood);
    }

    const areas = areasOf(client, mesh, isBuilding);
    const print = JSON.stringify([areas, client.me.scopeKey]);
    if (print === this.#areas) return;
    this.#areas = print;
    this.#land.paint(areas);
    this.#borders.show(areas, client.me.scopeKey);
    stage.add(this.#borders);
  }

  #drawThrough({ state, scopeKey, face, pose, inward }: PortalWindow): void {
    const { camera, renderer } = this;
    const opening = poseOf(face.origin, face.rotation);
    const pastFace = new Plane(new Vector3(0, 0, inward), 0).applyMatrix4(opening);
    opening.decompose(this.#doorway.position, this.#doorway.quaternion, this.#doorway.scale);
    this.#doorway.updateMatrixWorld();
    const sight = new Frustum().setFromProjectionMatrix(
      camera.projectionMatrix.clone().multiply(camera.matrixWorldInverse),
    );
    if (
      state === 'Preparing' ||
      pastFace.distanceToPoint(camera.position) > 0 ||
      !sight.intersectsObject(this.#doorway)
    )
      return;

    const through = poseOf(pose.origin, pose.rotation).invert();
    const farCamera = new PerspectiveCamera().copy(camera);
    farCamera.applyMatrix4(through);
    const farDoor = this.#doorway.position.clone().applyMatrix4(through);
    this.#render(this.#stageOf(scopeKey), farCamera, farDoor, pastFace.applyMatrix4(through));
    renderer.clearDepth();
    renderer.clippingPlanes = [noClip];
    renderer.render(this.#doorway, camera);
  }

  #render(stage: Stage, camera: PerspectiveCamera, focus: Vector3, clip: Plane): void {
    const { client, renderer } = this;
    const sky = client.get('sky:sun');
    // Until the sky is known, it is morning.
    const time = sky?.state.dawnAt ? timeOfDay(client.now, sky.state.dawnAt) : 0.1;
    if (stage === this.#wilds) this.#sky.show(time, camera.position, focus);
    stage.lantern.position.copy(focus).y += 3.2;
    renderer.clippingPlanes = [clip];
    renderer.render(stage, camera);
  }
}
