# %% [markdown]
# # Step 7: Extensions
#
# With a limit on grip, the same steering makes a wider turn the faster the car goes.

# %%
# %load_ext course.mistakes

from course.experiments import curves, drive_on_open_ground, evolve_on
from course.figures import draw_curves, draw_trails
from labkit.site import gallery_dir
from racer.defaults import GRIP
from racer.evolution.operators import Breeding
from racer.export import load_driver
from racer.sim.car import Car, Controls
from racer.simulate import Heat, record_lap
from racer.tracks.named import load_track

moves = (3, Controls(throttle=1)), (3, Controls(steering=0.4, throttle=0.3))
draw_trails(
    {"no limit": drive_on_open_ground(*moves), "grip": drive_on_open_ground(*moves, car=Car(grip=GRIP))}
)

# %% [markdown]
# Two evolved drivers on one lap. The one whose tyres have a limit has learned to brake.

# %%
track = load_track("meadow")
free, careful = load_driver(gallery_dir() / "driver.js"), load_driver(gallery_dir() / "braker.js")
draw_curves(
    {
        "no limit": record_lap(free, Heat(track)).states.speed[::60],
        "grip": record_lap(careful, Heat(track)).states.speed[::60],
    },
    x="second",
    y="speed in m/s",
)

# %% [markdown]
# Three ways to breed. Change the seed a few times before you believe a difference.

# %%
seed = 0
draw_curves(
    {
        "tournament, uniform": curves(list(evolve_on(track, 25, Breeding(), seed)))["mean"],
        "roulette": curves(list(evolve_on(track, 25, Breeding(selection="roulette"), seed)))["mean"],
        "one point": curves(list(evolve_on(track, 25, Breeding(crossover="one-point"), seed)))["mean"],
    },
    y="mean fitness",
)
