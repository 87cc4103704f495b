// The forward pass of gpdit.models.DiT (Chapter 6), and what its heads carry (Chapter 9).
import { dot, entrywise, list, multiply, vector } from "../maths/arrays.js";
import { scoreFromV } from "../maths/diffusion.js";
import { gated } from "./gate.js";
import { gelu, linear, silu, softmax, waves } from "./layers.js";

const TIME_FEATURES = 16;

/** @type {(values: Vector, parts: number) => Matrix} */
export const split = (values, parts) =>
  list(parts, (k) => values.slice((k * values.length) / parts, ((k + 1) * values.length) / parts));

/** @type {(y: Vector, shift: Vector, scale: Vector) => Vector} */
const modulate = (y, shift, scale) => vector(y.length, (k) => shift[k] + y[k] * (1 + scale[k]));

/** @type {(y: Vector, gate: Vector, change: Vector) => Vector} */
const addGated = (y, gate, change) => vector(y.length, (k) => y[k] + gate[k] * change[k]);

/**
 * Turn each pair of coordinates through the angle whose cosine and sine `turn` holds.
 * @type {(v: Vector, turn: Vector) => Vector}
 */
export const rotate = (v, turn) =>
  vector(v.length, (k) =>
    k % 2 ? v[k] * turn[k - 1] + v[k - 1] * turn[k] : v[k] * turn[k] - v[k + 1] * turn[k + 1],
  );

export class DiT {
  /** @param {{weights: Weights, depth: number, heads: number}} saved */
  constructor({ weights, depth, heads }) {
    this.weights = weights;
    this.depth = depth;
    this.heads = heads;
  }

  /**
   * A gate reads x, and takes it as zero if there is none.
   * @type {(t: number, x?: Matrix) => Vector}
   */
  condition(t, x) {
    const [weights, mean] = [this.weights, this.weights["gate.moments.mean"]];
    const hidden = linear(weights, "time.0")(waves(Math.log(t), TIME_FEATURES, 1, 0.1));
    const told = mean ? gated(weights, x ?? entrywise(mean, () => 0), t, hidden) : hidden;
    return linear(weights, "time.2")(told.map(silu)).map(silu);
  }

  /**
   * The score, and the attention weights by block and head.
   * @type {(x: Matrix, t: number) => {score: Matrix, maps: Matrix[][]}}
   */
  run(x, t) {
    const [weights, condition] = [this.weights, this.condition(t, x)];
    let y = entrywise(
      x.map(linear(weights, "embed")),
      (value, i, k) => value + weights.positions[i][k],
    );
    const maps = list(this.depth, (block) => {
      /** @param {string} name */
      const layer = (name) => linear(weights, `blocks.${block}.${name}`);
      const [shift, scale, gate, shift2, scale2, gate2] = split(layer("modulation")(condition), 6);
      const [output, expand, contract] = ["output", "expand", "contract"].map(layer);
      const { mixed, heads } = this.attend(
        y.map((token) => modulate(token, shift, scale)),
        block,
      );
      y = y.map((token, i) => {
        const attended = addGated(token, gate, output(mixed[i]));
        const hidden = expand(modulate(attended, shift2, scale2));
        return addGated(attended, gate2, contract(vector(hidden.length, (k) => gelu(hidden[k]))));
      });
      return heads;
    });
    const [shift, scale] = split(linear(weights, "final_modulation")(condition), 2);
    const v = y.map((token) => modulate(token, shift, scale)).map(linear(weights, "read_out"));
    return { score: scoreFromV(v, x, t), maps };
  }

  /** @type {Score} */
  score = (x, t) => this.run(x, t).score;

  /** @type {(y: Matrix, block: number) => {mixed: Matrix, heads: Matrix[]}} */
  attend(y, block) {
    const [weights, count] = [this.weights, this.heads];
    const turned = y
      .map(linear(weights, `blocks.${block}.query_key`))
      .map((both, i) => split(both, 2 * count).map((part) => rotate(part, weights.rotation[i])));
    const heads = list(count, (head) => {
      const keys = turned.map((parts) => parts[count + head]);
      const sink = weights[`blocks.${block}.sink`]?.[head] ?? -Infinity;
      return turned.map((parts) => softmax(parts[head], keys, sink));
    });
    const values = y.map(linear(weights, `blocks.${block}.value`));
    const width = values[0].length;
    const columns = list(width, (k) => vector(y.length, (j) => values[j][k]));
    const mixed = y.map((_, i) =>
      vector(width, (k) => dot(heads[Math.floor((k * count) / width)][i], columns[k])),
    );
    return { mixed, heads };
  }

  /**
   * How one head maps the channels that it reads to the score, as gpdit.probes.value_products.
   * @type {(block: number, head: number, t: number) => Matrix}
   */
  valueProduct(block, head, t) {
    const [weights, condition] = [this.weights, this.condition(t)];
    const [, scale, gate] = split(linear(weights, `blocks.${block}.modulation`)(condition), 6);
    const [, finalScale] = split(linear(weights, "final_modulation")(condition), 2);
    const embedded = entrywise(weights["embed.weight"], (w, k) => w * (1 + scale[k]));
    const reads = multiply(weights[`blocks.${block}.value.weight`], embedded);
    const own = entrywise(reads, (w, k) =>
      Math.floor((k * this.heads) / reads.length) === head ? w : 0,
    );
    const toScore = entrywise(
      weights["read_out.weight"],
      (w, _, k) => (-w * (1 + finalScale[k]) * gate[k]) / Math.sqrt(Math.expm1(t)),
    );
    return multiply(multiply(toScore, weights[`blocks.${block}.output.weight`]), own);
  }
}
