// How much faster web/nca.js steps a grown figure than a plain loop over the firing cells does.
//   node tests/web/bench_step.js [MODEL.js]
"use strict";

const fs = require("node:fs");
const path = require("node:path");
const vm = require("node:vm");

const web = path.join(__dirname, "..", "..", "web");
const NCA = vm.runInThisContext(`${fs.readFileSync(path.join(web, "nca.js"), "utf8")};NCA`);
const text = fs.readFileSync(process.argv[2] ?? path.join(web, "modelos", "gallery", "regenerar.js"), "utf8");
const model = JSON.parse(text.slice(text.search(/\] = \{/) + 4, text.lastIndexOf("}") + 1));

/** The same step, with the network as the textbook's two loops: one unit at a time. */
class Plain extends NCA.Automaton {
  weights = NCA.readWeights(model);
  hidden = new Float64Array(model.hidden);
  change = new Float64Array(model.channels);

  /** @param {Float64Array} perception */
  propose(perception) {
    const { hidden, change } = this;
    const { w1, b1, w2, b2 } = this.weights;
    const [inputs, units] = [perception.length, hidden.length];
    for (let unit = 0; unit < units; unit++) {
      let sum = b1[unit];
      for (let i = 0; i < inputs; i++) sum += w1[unit * inputs + i] * perception[i];
      hidden[unit] = sum > 0 ? sum : 0;
    }
    for (let c = 0; c < change.length; c++) {
      let sum = b2[c];
      for (let unit = 0; unit < units; unit++) sum += w2[c * units + unit] * hidden[unit];
      change[c] = sum;
    }
    return change;
  }
}

/** @param {{step(count: number): void}} automaton */
function milliseconds(automaton) {
  const start = process.cpuUsage();
  automaton.step(40);
  return process.cpuUsage(start).user / 1000 / 40;
}

const automata = [new NCA.Automaton(model), Reflect.construct(Plain, [model])];
for (const automaton of automata) automaton.step(200);
const rounds = Array.from({ length: 9 }, () => automata.map(milliseconds));
const [ours, plain] = [0, 1].map((i) => rounds.map((round) => round[i]).sort((a, b) => a - b)[4]);
console.log(
  `nca.js ${ours.toFixed(2)} ms a step, plain loop ${plain.toFixed(2)} ms: ${(plain / ours).toFixed(2)} times`,
);
