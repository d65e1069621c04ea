# %% [markdown]
# # Step 3: A random network
#
# A driver is a list of numbers, as many as its layers need.

# %%
# %load_ext course.mistakes

import numpy as np

from course.experiments import drive, random_genomes
from course.figures import draw_drive
from racer.sim.brain import gene_count
from racer.simulate import STATUS_NAMES
from racer.tracks.named import load_track

gene_count([8, 6, 4]), gene_count([8, 30, 30, 30, 30, 30, 4])

# %% [markdown]
# Nobody has taught these. Try another seed, or a thousand cars: how far does luck alone get?

# %%
race = drive(random_genomes(count=20, seed=0), load_track("meadow"))
draw_drive(race, close=True)

# %% [markdown]
# How each one ended. A car that makes no progress for three seconds has stalled.

# %%
np.array(STATUS_NAMES)[race.states.status]
