// gpdit.models.gate, for sequences (Chapter 17).
import { apply, blend, dot, list, multiply, sum, transpose, vector } from "../maths/arrays.js";
import { alpha, noisedVariance } from "../maths/diffusion.js";
import { linear, silu } from "./layers.js";

const LEAST_ENERGY = 1e-3;

/** @type {(weights: Weights, x: Matrix, t: number) => Vector} */
function localMoments(weights, x, t) {
  const [mean, channels, modes, directions] = ["mean", "channels", "modes", "directions"].map(
    (name) => /** @type {Matrix} */ (weights[`gate.moments.${name}`]),
  );
  /** @type {Vector} */
  const variances = weights["gate.moments.variances"];
  const values = multiply(blend(1, x, -alpha(t), mean), channels);
  const frames = modes.length / values[0].length;
  const windows = list(x.length - frames + 1, (i) => values.slice(i, i + frames).flat());
  const parts = transpose(multiply(windows, modes));
  const noised = variances.map((c) => noisedVariance(c, t));
  const energies = parts.map((p, j) => dot(p, p) / windows.length + LEAST_ENERGY * noised[j]);
  const pairs = parts.flatMap((_, j) => list(parts.length - j, (k) => [j, j + k]));
  const whitened = pairs.map(([j, k]) =>
    j === k
      ? Math.log(energies[j] / noised[j]) / Math.SQRT2
      : dot(parts[j], parts[k]) / windows.length / Math.sqrt(energies[j] * energies[k]),
  );
  const shares = pairs.map(([j, k]) =>
    Math.sqrt((variances[j] * variances[k]) / (noised[j] * noised[k])),
  );
  const weighted = transpose(directions).map((one) => one.map((entry, k) => entry * shares[k]));
  const sizes = weighted.map((one) => Math.sqrt(Math.max(sum(one.map((v) => v * v)), 1e-30)));
  return apply(weighted, whitened).map((value, k) => value / sizes[k]);
}

/**
 * The hidden layer of the condition, with what the gate makes of x.
 * @type {(weights: Weights, x: Matrix, t: number, hidden: Vector) => Vector}
 */
export function gated(weights, x, t, hidden) {
  const [embed, expand, contract] = ["embed", "expand", "contract"].map((name) =>
    linear(weights, `gate.${name}`),
  );
  const told = embed(localMoments(weights, x, t).map(Math.asinh));
  const both = vector(hidden.length, (k) => hidden[k] + told[k]);
  const change = contract(expand(both.map(silu)).map(silu));
  return vector(both.length, (k) => both[k] + change[k]);
}
