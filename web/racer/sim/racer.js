// The whole simulation under one name. Load the scripts in the order of `parts`, and this one last.
"use strict";

function makeRacer() {
  const parts = [
    ...[makeRacerExact, makeRacerCar, makeRacerTrack, makeRacerBuild, makeRacerWalls, makeRacerSensors],
    ...[
      makeRacerContact,
      makeRacerRadar,
      makeRacerTraffic,
      makeRacerBrain,
      makeRacerDriver,
      makeRacerSimulate,
    ],
    ...[makeRacerEvolve, makeRacerLayout, makeRacerExport, makeRacerField, makeRacerChampionship, makeRacer],
  ];

  /** A script that defines `Racer` again. A page opened from disk can start a worker only from such a text. */
  function source() {
    const scripts = parts.map(
      (make) => `${make}\nconst ${make.name.slice("make".length)} = ${make.name}();\n`,
    );
    return `"use strict";\n${scripts.join("")}`;
  }

  return {
    ...RacerExact,
    ...RacerCar,
    ...RacerTrack,
    ...RacerBuild,
    ...RacerWalls,
    ...RacerSensors,
    ...RacerContact,
    ...RacerRadar,
    ...RacerTraffic,
    ...RacerBrain,
    ...RacerDriver,
    ...RacerSimulate,
    ...RacerEvolve,
    ...RacerLayout,
    ...RacerExport,
    ...RacerField,
    ...RacerChampionship,
    source,
  };
}
const Racer = makeRacer();
