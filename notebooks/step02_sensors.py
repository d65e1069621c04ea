# %% [markdown]
# # Step 2: Sensors
#
# Park the car some metres along the track. `offset` runs from −1, by the left wall, to 1, by the right,
# and `angle` is in radians to the right.

# %%
# %load_ext course.mistakes

from course.experiments import look
from course.figures import draw_sight, side_by_side
from racer.driver import Topology, spread_rays
from racer.tracks.named import load_track

track = load_track("meadow")
sight = look(track, metres=150, offset=0.3, angle=0)
draw_sight(sight)

# %% [markdown]
# This is all that the network gets: the seven rays, and then the speed.

# %%
sight.readings.round(2)

# %% [markdown]
# With three rays, could you tell which way the corner goes? What would fifteen add?

# %%
few, many = Topology(rays=spread_rays(3)), Topology(rays=spread_rays(15))
side_by_side(draw_sight(look(track, 150, shape=few)), draw_sight(look(track, 150, shape=many)))
