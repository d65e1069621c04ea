// Detects divergence and chooses the weights to roll back to. Port of nca_lab/training/watchdog.py.

import { getCoverage } from "./batch.js";
import {
  CHECK_INTERVAL_STEPS,
  LR_BACKOFF_FACTOR,
  MAX_CONSECUTIVE_ROLLBACKS,
} from "../../generated/nca-training.js";

/** @import { SampleResult, TrainingConfig, Weights } from "./types.js" */

export class Watchdog {
  lrScale = 1;
  #healthyStepCount = 0;
  #failureCount = 0;
  #channelCount;
  #maxCoverage;
  #rollbackWeights;
  #lastCheckedWeights;

  /** @param {TrainingConfig} config */
  constructor({ weights, target, shape }) {
    this.#channelCount = shape.channels;
    this.#maxCoverage = (1 + getCoverage(target, NCA.ALPHA + 1)) / 2;
    this.#rollbackWeights = this.#lastCheckedWeights = weights;
  }

  /** A step is healthy if its last sample, which started from the seed, is alive and does not fill the grid.
   * @param {SampleResult[]} results */
  recordStep(results) {
    const { state, loss } = results[results.length - 1];
    const coverage = getCoverage(state, this.#channelCount);
    if (coverage > 0 && coverage <= this.#maxCoverage && Number.isFinite(loss)) this.#healthyStepCount++;
  }

  /** Returns true if `step` ends a check interval in which no step was healthy. @param {number} step @param {Weights} weights */
  hasDiverged(step, weights) {
    if (step % CHECK_INTERVAL_STEPS) return false;
    const healthyStepCount = this.#healthyStepCount;
    this.#healthyStepCount = 0;
    if (healthyStepCount >= CHECK_INTERVAL_STEPS / 2) {
      this.#rollbackWeights = this.#lastCheckedWeights;
      this.#failureCount = 0;
    }
    this.#lastCheckedWeights = weights;
    return healthyStepCount === 0;
  }

  /** Returns the weights to continue from. After repeated failures they are `initialWeights`. @param {Weights} initialWeights */
  rollBack(initialWeights) {
    const shouldRestart = ++this.#failureCount % MAX_CONSECUTIVE_ROLLBACKS === 0;
    this.#lastCheckedWeights = shouldRestart ? initialWeights : this.#rollbackWeights;
    this.lrScale = shouldRestart ? 1 : this.lrScale * LR_BACKOFF_FACTOR;
    return this.#lastCheckedWeights;
  }
}
