// The states that earlier training steps reached. Port of nca_lab/training/pool.py.

/** @import { SampleResult } from "./types.js" */

export class SamplePool {
  #entries;

  /** @param {number} size @param {Float32Array} seedState */
  constructor(size, seedState) {
    this.size = size;
    this.#entries = Array.from({ length: size }, () => ({ state: seedState, loss: 1 }));
  }

  /** Returns `indices` sorted by ascending loss. @param {number[]} indices */
  sortIndices(indices) {
    return [...indices].sort((a, b) => this.#entries[a].loss - this.#entries[b].loss);
  }

  /** @param {number[]} indices */
  getLosses(indices) {
    return indices.map((index) => this.#entries[index].loss);
  }

  /** Returns copies of the states. @param {number[]} indices */
  read(indices) {
    return indices.map((index) => this.#entries[index].state.slice());
  }

  /** @param {number[]} indices @param {SampleResult[]} results */
  commit(indices, results) {
    results.forEach(({ state, loss }, i) => {
      this.#entries[indices[i]] = { state, loss: Number.isNaN(loss) ? Infinity : loss };
    });
  }
}
