// The main thread's side of a training: its web workers, and the model that they produce.

import { createWorker } from "../../common/worker.js";
import { UNRECOGNIZABLE_ERROR } from "../../generated/nca-constants.js";
import { EARLY_CHECKPOINT_STEPS, CURVE_INTERVAL_STEPS } from "../../generated/nca-training.js";
import { premultiply } from "../images.js";
import { getEmptyLoss } from "./batch.js";
import { encodeFloats } from "./model.js";
import { connectComponents } from "./target.js";

/** @import { TrainingAssets } from "./assets.js" */
/** @import { StepReport, TrainingConfig } from "./types.js" */

const QUEUE_DEPTH = 2; // Steps that are requested in advance, so that the workers never wait for the page.
const WORKER_TIMEOUT_SECONDS = 20; // A browser does not always report that it has terminated a worker.

export class TrainingRun {
  completedSteps = 0;
  #requestedSteps = 0;
  #isPaused = false;
  #secondsSinceReport = 0;
  /** The losses that are not yet averaged into the history. @type {number[]} */
  #pendingLosses = [];
  /** @type {Worker[]} */
  #workers = [];
  #initialStep;
  #target;
  #timer;
  #callbacks;

  /**
   * Trains `model` from its last checkpoint. A checkpoint of step 0 holds the pretrained weights.
   * @param {NCAModel} model @param {Uint8ClampedArray} targetPixels @param {TrainingAssets} assets
   * @param {{onProgress(latest: NCAModel, grownState: Float32Array): void, onFinish(): void, onError(message: string): void}} callbacks
   */
  constructor(model, targetPixels, assets, callbacks) {
    const { width, height, channels, hidden, seed: [seedRow, seedColumn] = [] } = model;
    this.#initialStep = model.checkpoints[model.checkpoints.length - 1].step;
    this.#callbacks = callbacks;
    this.#target = premultiply(connectComponents(targetPixels, seedRow * width + seedColumn));
    this.recipe = this.#initialStep ? assets.continuedRecipe : assets.recipe;
    this.model = {
      ...model,
      steps: this.#initialStep + this.recipe.steps,
      loss: { every: CURVE_INTERVAL_STEPS, values: [...(model.loss?.values ?? [])] },
      checkpoints: model.checkpoints.filter(({ step }) => step),
    };
    const { state: seedState, weights } = new NCA.Automaton(model);
    this.#startWorkers(assets.workerSource, {
      shape: { height, width, channels },
      hiddenSize: hidden,
      recipe: this.recipe,
      target: this.#target,
      seedState,
      weights,
      randomSeed: this.#initialStep,
    });
    this.#timer = setInterval(() => {
      const isWaiting = this.#requestedSteps > this.completedSteps;
      if (isWaiting && ++this.#secondsSinceReport > WORKER_TIMEOUT_SECONDS)
        this.#fail("it stopped answering");
    }, 1000);
    this.#requestSteps();
  }

  get isPaused() {
    return this.#isPaused;
  }

  set isPaused(isPaused) {
    this.#isPaused = isPaused;
    this.#requestSteps();
  }

  /** Whether the last loss is high relative to that of an empty grid. */
  get isPoor() {
    return Number(this.model.loss.values.at(-1)) > UNRECOGNIZABLE_ERROR * getEmptyLoss(this.#target);
  }

  stop() {
    clearInterval(this.#timer);
    for (const worker of this.#workers.splice(0)) {
      worker.onmessage = worker.onerror = null;
      worker.terminate();
    }
  }

  /** Starts one worker per core, up to the batch size. @param {string} source @param {TrainingConfig} config */
  #startWorkers(source, config) {
    const length = Math.min(navigator.hardwareConcurrency || 1, config.recipe.batchSize);
    this.#workers = Array.from({ length }, () => createWorker(source));
    for (const worker of this.#workers) {
      worker.onmessage = ({ data }) => (data.error ? this.#fail(data.error) : this.#recordStep(data));
      worker.onerror = ({ message }) => this.#fail(message || "it could not start");
    }
    const [coordinator, ...others] = this.#workers;
    const ports = others.map((worker) => {
      const { port1, port2 } = new MessageChannel();
      worker.postMessage({ config }, [port1]);
      return port2;
    });
    coordinator.postMessage({ config, isCoordinator: true }, ports);
  }

  #requestSteps() {
    const endStep = this.#isPaused ? 0 : Math.min(this.completedSteps + QUEUE_DEPTH, this.recipe.steps);
    for (; this.#requestedSteps < endStep; this.#requestedSteps++) this.#workers[0]?.postMessage("step");
  }

  /** Updates the loss history and the checkpoints, as nca_lab/training/history.py does. @param {StepReport} report */
  #recordStep({ loss, weights: { w1, b1, w2 }, grownState }) {
    const step = this.#initialStep + ++this.completedSteps;
    const isFinished = this.completedSteps === this.recipe.steps;
    this.#secondsSinceReport = 0;
    this.#requestSteps();
    if (this.#pendingLosses.push(loss) === CURVE_INTERVAL_STEPS) {
      const mean = this.#pendingLosses.splice(0).reduce((a, b) => a + b) / CURVE_INTERVAL_STEPS;
      this.model.loss.values.push(Number(mean.toPrecision(3)));
    }
    const shouldSave = isFinished || EARLY_CHECKPOINT_STEPS.includes(step);
    if (!shouldSave && this.completedSteps % CURVE_INTERVAL_STEPS) return;
    const checkpoint = { step, weights: encodeFloats([w1, b1, w2]) };
    if (shouldSave) this.model.checkpoints.push(checkpoint);
    this.#callbacks.onProgress({ ...this.model, checkpoints: [checkpoint] }, grownState);
    if (!isFinished) return;
    this.stop();
    this.#callbacks.onFinish();
  }

  /** @param {string} reason */
  #fail(reason) {
    this.stop();
    const remedy =
      "Close other tabs to free some memory and try again, or download the PNG and run the command.";
    this.#callbacks.onError(`The training stopped, because one of its workers failed (${reason}). ${remedy}`);
  }
}
