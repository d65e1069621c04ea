# %% [markdown]
# # Step 5: Neuroevolution
#
# Drive, score, breed, and again. A fitness over 1 is a whole lap.

# %%
# %load_ext course.mistakes

from course.experiments import curves, drive, evolve_on
from course.figures import draw_curves, draw_drive, side_by_side
from racer.evolution.operators import Breeding
from racer.tracks.named import load_track

track = load_track("meadow")
history = list(evolve_on(track, generations=30, breeding=Breeding(size=60), seed=0))
draw_curves(curves(history))

# %%
side_by_side(
    draw_drive(drive(history[0].genomes, track), "First generation"),
    draw_drive(drive(history[-1].genomes, track), "Last generation"),
)

# %% [markdown]
# With no mutation, evolution can only deal out the genes that it began with. With too much, children no
# longer take after their parents, and the mean shows it.

# %%
draw_curves(
    {
        "no mutation": curves(list(evolve_on(track, 30, Breeding(size=60, mutation=0))))["mean"],
        "10% of genes": curves(history)["mean"],
        "far too much": curves(list(evolve_on(track, 30, Breeding(size=60, mutation=1, sigma=5))))["mean"],
    },
    y="mean fitness",
)
