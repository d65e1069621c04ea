// The training step. Port of nca_lab/training/trainer.py for one target at its full size.

import { sampleBatch } from "./batch.js";
import { createZeros, mapElements } from "./matrices.js";
import { aggregateGradients, Soap } from "./optimiser.js";
import { SamplePool } from "./pool.js";
import { Random } from "./random.js";
import { getGradientNormExponent, getLearningRate } from "./recipe.js";
import { Watchdog } from "./watchdog.js";

/** @import { Sample, SampleResult, TrainingConfig, Weights } from "./types.js" */

export class Trainer {
  completedSteps = 0;
  #config;
  #evaluateBatch;
  #watchdog;
  #state;

  /** @param {TrainingConfig} config @param {(samples: Sample[]) => Promise<SampleResult[]>} evaluateBatch */
  constructor(config, evaluateBatch) {
    this.#config = config;
    this.#evaluateBatch = evaluateBatch;
    this.#watchdog = new Watchdog(config);
    this.#state = this.#createState(config.weights);
  }

  /** Samples a batch, backpropagates through its rollout and updates the weights. Rolls back after divergence. */
  async trainStep(rng = new Random(this.#config.randomSeed, this.completedSteps + 1)) {
    const step = ++this.completedSteps;
    const { pool } = this.#state;
    const { indices, samples, isRefinement } = sampleBatch(this.#config, pool, step, rng);
    const { weights } = this;
    const results = await this.#evaluateBatch(samples.map((sample) => ({ weights, ...sample })));
    pool.commit(indices, results);
    this.#updateWeights([results.map(({ layer1 }) => layer1), results.map(({ layer2 }) => layer2)]);
    if (!isRefinement) this.#watchdog.recordStep(results);
    if (this.#watchdog.hasDiverged(step, this.weights)) {
      this.#state = this.#createState(this.#watchdog.rollBack(this.#config.weights));
    }
    return results;
  }

  /** @param {Float32Array[][]} gradients [layer][sample] */
  #updateWeights(gradients) {
    const { recipe } = this.#config;
    const { layers, optimizers } = this.#state;
    const updateCount = ++this.#state.updateCount;
    const learningRate = this.#watchdog.lrScale * getLearningRate(recipe, this.completedSteps);
    const normExponent = getGradientNormExponent(recipe, this.completedSteps);
    [1, recipe.outputLrScale].forEach((lrScale, index) => {
      const layer = layers[index];
      const gradient = { ...layer, values: aggregateGradients(gradients[index], normExponent) };
      const update = optimizers[index].computeUpdate(layer, gradient, updateCount);
      layers[index] = mapElements(layer, (weight, i) => weight - learningRate * lrScale * update.values[i]);
    });
  }

  /** Returns `weights` as two matrices, with new optimizers and a pool of seeds. @param {Weights} weights */
  #createState({ w1, b1, w2, b2 }) {
    const inputCount = w1.length / b1.length;
    const layers = [createZeros(b1.length, inputCount + 1), createZeros(b2.length, b1.length)];
    b1.forEach((bias, unit) => {
      const row = [...w1.subarray(unit * inputCount, (unit + 1) * inputCount), bias]; // The bias is the last column.
      layers[0].values.set(row, unit * row.length);
    });
    layers[1].values.set(w2);
    const pool = new SamplePool(this.#config.recipe.poolSize, this.#config.seedState);
    return { layers, optimizers: layers.map((layer) => new Soap(layer)), updateCount: 0, pool };
  }

  /** @returns {Weights} */
  get weights() {
    const [{ rows, columns, values }, outputLayer] = this.#state.layers;
    const inputCount = columns - 1;
    return {
      w1: new Float32Array(rows * inputCount).map((_, i) => values[i + Math.floor(i / inputCount)]),
      b1: new Float32Array(rows).map((_, unit) => values[unit * columns + inputCount]),
      w2: new Float32Array(outputLayer.values),
      b2: this.#config.weights.b2,
    };
  }
}
