# %% [markdown]
# # Step 1: The track and the car
#
# A centre line with widths becomes two walls and a row of checkpoints. Each row here is x, y, and the
# width to the right and to the left, in metres. Move a corner.

# %%
# %load_ext course.mistakes

from course.experiments import drive_on_open_ground
from course.figures import draw_track, draw_trails
from racer.sim.car import Controls
from racer.tracks.build import build_track

corners = [(0, 0, 6, 6), (160, 0, 6, 6), (190, 90, 4, 4), (90, 50, 9, 9), (-20, 110, 6, 6)]
draw_track(build_track("mine", corners))

# %% [markdown]
# The radius of a turn is L / tan δ. Halve the steering and the circle doubles, or nearly. More throttle
# goes round the same circle faster.

# %%
draw_trails(
    {
        "full lock": drive_on_open_ground((6, Controls(steering=1, throttle=0.3))),
        "half": drive_on_open_ground((6, Controls(steering=0.5, throttle=0.3))),
        "half, and faster": drive_on_open_ground((6, Controls(steering=0.5, throttle=1))),
    }
)

# %% [markdown]
# The handbrake loosens the rear tyres: the car still turns, but its course lags behind.

# %%
run_up = (2.5, Controls(throttle=1))
draw_trails(
    {
        "gripping": drive_on_open_ground(run_up, (1.5, Controls(steering=0.4))),
        "drifting": drive_on_open_ground(run_up, (1.5, Controls(steering=0.4, handbrake=True))),
    }
)
