# %% [markdown]
# # Step 6: Champion and replay
#
# One driver is bred on the oval alone, which only ever turns left. The other is bred as `racer evolve`
# does it: on stretches of many tracks, both ways round, and chosen on yet others.

# %%
# %load_ext course.mistakes

import json
from pathlib import Path
from tempfile import TemporaryDirectory

from course.experiments import CAR, TOPOLOGY, drive, evolve_on
from course.figures import draw_drive, side_by_side
from racer.cli.tables import print_results
from racer.driver import Driver, parse_driver
from racer.evaluate import evaluate
from racer.evolution.operators import Breeding
from racer.run import evolve
from racer.tracks.named import load_track, load_tracks
from racer.training import Settings

*_, last = evolve_on(load_track("oval"), generations=15, breeding=Breeding(size=50))
specialist = Driver(CAR, TOPOLOGY, last.best)

scratch = TemporaryDirectory()
outcome = evolve(Settings(generations=30), web=Path(scratch.name, "web"), runs=Path(scratch.name, "modelos"))
champion = outcome.training.driver

# %% [markdown]
# Only a track that played no part in breeding or choosing tells driving from memory.

# %%
tracks = load_tracks(["oval", "meadow", "harbour", "alpine"])
print_results("Bred on the oval", evaluate(specialist, tracks))
print_results("Bred on many tracks", evaluate(champion, tracks))

# %% [markdown]
# A replay needs no recording. The saved genome drives the very same lap again.

# %%
reloaded = parse_driver(json.loads(champion.json()), "The champion")
side_by_side(
    draw_drive(drive(champion.genome, tracks[1]), "Champion"),
    draw_drive(drive(reloaded.genome, tracks[1]), "From its JSON"),
)
