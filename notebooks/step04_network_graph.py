# %% [markdown]
# # Step 4: The network graph
#
# The page's own scripts draw these. First, a random network, with the readings of a parked car.

# %%
# %load_ext course.mistakes

import numpy as np

from course.experiments import look, random_genomes
from course.graph import draw_graph
from labkit.site import gallery_dir
from racer.export import load_driver
from racer.tracks.named import load_track

draw_graph(random_genomes(1)[0], look(load_track("meadow"), metres=150).readings)

# %% [markdown]
# Now an evolved one, at speed, with a wall close on its left. The inputs are the rays from left to right,
# and then the speed. Which way does it steer?

# %%
driver = load_driver(gallery_dir() / "driver.js")
draw_graph(driver.genome, np.array([0.15, 0.25, 0.35, 0.6, 1.0, 0.7, 0.4, 0.8]))

# %% [markdown]
# And in the mirror. Which hidden units changed their minds?

# %%
draw_graph(driver.genome, np.array([0.4, 0.7, 1.0, 0.6, 0.35, 0.25, 0.15, 0.8]))
