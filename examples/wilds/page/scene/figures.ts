// Turns each entity in view into instances of models, for one frame.
import type { Quat, Vec3 } from 'seamline';
import type { AnyReplica, Client, Replica } from 'seamline/client';
import { Color, Euler, MathUtils, Matrix4, Quaternion, Vector3 } from 'three';
import { type PieceType, swingSeconds } from '../../catalog.ts';
import type { Wilds } from '../../world.ts';
import { colourOfPlayer, scatter } from '../colours.ts';
import { groundAt } from './borders.ts';
import type { Camera } from './camera.ts';
import type { ModelName } from './models.ts';
import type { Stage } from './stage.ts';

/** Puts a model at a pose within the entity's own. */
type Put = (model: ModelName, colour?: Color, within?: Matrix4) => void;

/** What is remembered of an entity between frames, to animate it. */
interface Memory {
  readonly luck: number;
  epoch: number;
  handedOverAt: number;
  swungAt: number;
  struckAt: number;
  heading: number;
  /** From 0 to 1: how far a door has opened, or a tree has shrunk out of the camera's way. */
  openness: number;
}

const kinds = ['resource', 'piece', 'banner', 'wolf', 'cart', 'player'] as const;
const white = new Color('white');
const autumn = new Color(2.6, 0.85, 0.5);
const wares = { wood: new Color('#a8703f'), stone: new Color('#a9aeb8'), ore: new Color('#ffb03a') };
/** Trees grow out of the fog between these distances, where they would otherwise pop into view. */
const [fullMetres, goneMetres] = [70, 80];

export const poseOf = (position: Vec3, rotation: Quat): Matrix4 =>
  new Matrix4().makeRotationFromQuaternion(new Quaternion(...rotation)).setPosition(...position);

const joint = (at: Vec3, x = 0, y = 0, z = 0): Matrix4 =>
  new Matrix4().makeRotationFromEuler(new Euler(x, y, z, 'YXZ')).setPosition(...at);
const scaled = (pose: Matrix4, by: number): Matrix4 => pose.scale(new Vector3(by, by, by));

function putPiece(put: Put, type: PieceType, colour: Color, openness = 0): void {
  put(type === 'door' ? 'doorway' : type);
  if (type === 'stall') put('awning', colour);
  if (type !== 'door') return;
  put('leaf', white, joint([-1.72, 0, 0], 0, -1.7 * openness));
  put('leaf', white, joint([1.72, 0, 0], 0, Math.PI + 1.7 * openness));
}

export class Figures {
  readonly #memories = new WeakMap<object, Memory>();
  #now = 0;
  #seconds = 0;

  constructor(
    private readonly client: Client<Wilds>,
    private readonly camera: Camera,
    private readonly stageOf: (scopeKey: string) => Stage,
  ) {}

  swung(player: Replica<Wilds, 'player'>, at: string): void {
    const target = this.client.get(at as `resource:${string}`);
    this.#memoryOf(player).swungAt = this.client.now;
    if (target) this.#memoryOf(target).struckAt = this.client.now;
  }

  /** A ring on the ground around an entity. */
  ring({ position: [x, y, z], scopeKey }: AnyReplica<Wilds>, metres: number, colour = white): void {
    const pose = joint([x, Math.max(groundAt(scopeKey, x, z) + 0.25, y - 2), z]);
    this.stageOf(scopeKey).put('ring', scaled(pose, metres), colour);
  }

  draw(seconds: number, showsHandovers: boolean): void {
    const { client } = this;
    [this.#now, this.#seconds] = [client.now, seconds];
    for (const entity of kinds.flatMap((kind): AnyReplica<Wilds>[] => client.all(kind))) {
      const memory = this.#memoryOf(entity);
      if (entity.epoch !== memory.epoch) Object.assign(memory, { epoch: entity.epoch, handedOverAt: this.#now });
      const age = this.#now - memory.handedOverAt;
      if (showsHandovers && age < 1.2) this.ring(entity, 1 + 2 * age);
      if (entity.id !== client.me.id || this.camera.metres > 1.2) this.#drawEntity(entity, memory);
    }
  }

  #memoryOf(entity: { readonly id: string; readonly epoch: number }): Memory {
    const luck = scatter(entity.id);
    const never = { handedOverAt: -Infinity, swungAt: -Infinity, struckAt: -Infinity };
    if (!this.#memories.has(entity))
      this.#memories.set(entity, { luck, epoch: entity.epoch, heading: 7 * luck, openness: 0, ...never });
    return this.#memories.get(entity)!;
  }

  #drawEntity(entity: AnyReplica<Wilds>, memory: Memory): void {
    const now = this.#now;
    const stage = this.stageOf(entity.scopeKey);
    const pose = poseOf(entity.position, entity.rotation);
    const put: Put = (model, colour = white, within) =>
      stage.put(model, within ? pose.clone().multiply(within) : pose, colour);
    const [speedX, , speedZ] = entity.velocity;
    const speed = entity.carrier ? 0 : Math.hypot(speedX, speedZ);
    const stride = Math.min(0.9, speed / 4) * Math.sin(11 * now + 9 * memory.luck);
    const shake = now - memory.struckAt < 0.4 ? 0.07 * Math.sin(45 * now) : 0;

    switch (entity.kind) {
      case 'resource':
        pose.multiply(joint([0, 0, 0], shake, entity.state.type === 'chest' ? 0 : memory.heading));
        return this.#drawResource(entity, memory, put);
      case 'piece': {
        const { type, owner, offer } = entity.state;
        memory.openness = MathUtils.damp(memory.openness, Number(!entity.solid), 8, this.#seconds);
        if (offer) put('wares', wares[offer.item]);
        return putPiece(put, type, colourOfPlayer(owner.id), memory.openness);
      }
      case 'banner':
        put('flag', colourOfPlayer(entity.state.owner.id), joint([0, 0, 0], 0, 0.4 + 0.25 * Math.sin(2 * now)));
        return put('pole');
      case 'cart':
        return put('cart');
      case 'wolf': {
        const isDead = entity.state.health === 0;
        if (speed > 0.3) memory.heading = Math.atan2(speedX, speedZ);
        pose.multiply(joint([0, isDead ? -0.25 : 0, 0], 0, memory.heading, isDead ? Math.PI / 2 : 4 * shake));
        for (const x of [-0.15, 0.15])
          for (const z of [-0.5, 0.35]) put('leg', white, joint([x, 0.1, z], Math.sign(x * z) * stride));
        if (entity.state.isHunting && !isDead) put('eyes');
        return put('wolf');
      }
      case 'player': {
        const colour = colourOfPlayer(entity.id);
        const swing = Math.min(1, (now - memory.swungAt) / swingSeconds);
        const axeArm = joint([-0.38, 0.36, 0], swing < 1 ? -2.6 * (1 - swing) : 0.7 * stride);
        for (const side of [-1, 1]) put('leg', white, joint([0.14 * side, -0.3, 0], side * stride));
        put('arm', colour, joint([0.38, 0.36, 0], -0.7 * stride));
        put('arm', colour, axeArm);
        put('axe', white, axeArm);
        put('coat', colour);
        put('hat', colour);
        return put('head');
      }
    }
  }

  #drawResource({ position, state, scopeKey }: Replica<Wilds, 'resource'>, memory: Memory, put: Put): void {
    const { luck } = memory;
    const { type, left } = state;
    if (type === 'chest')
      return (left > 0 ? (['chest', 'lid'] as const) : (['chest'] as const)).forEach((model) => put(model));
    if (left === 0) return put(type === 'tree' ? 'stump' : 'rubble');
    if (type === 'vein') put('ore');
    if (type !== 'tree') return put(type);
    const { me } = this.client;
    const metres =
      scopeKey === me.scopeKey ? Math.hypot(position[0] - me.position[0], position[2] - me.position[2]) : 0;
    const size = (0.95 + 0.45 * ((luck * 17) % 1)) * (1 - MathUtils.smoothstep(metres, fullMetres, goneMetres));
    const crown = new Vector3(...position).setY(position[1] + 4 * size - 2);
    const isInTheWay = scopeKey === me.scopeKey && this.camera.isBlockedBy(crown, 2 * size);
    memory.openness = MathUtils.damp(memory.openness, Number(isInTheWay), 10, this.#seconds);
    const foot = scaled(joint([0, -2, 0]), size * (1 - 0.72 * memory.openness));
    put('trunk', white, foot);
    put(luck < 0.55 ? 'pine' : 'oak', luck > 0.9 ? autumn : white, foot.multiply(joint([0, 3, 0])));
  }
}
