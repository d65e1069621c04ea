"""The `train` command."""

import sys
from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated

import typer

from labkit.cli.console import (
    ForceOption,
    JsonOption,
    SiteOption,
    ThreadsOption,
    handle_interrupt,
    print_json,
    with_option_groups,
)
from labkit.errors import UserError
from nca_lab.cli.inspect import print_metrics
from nca_lab.cli.options import DEFAULT_SITE_DIRECTORY, EngineOption
from nca_lab.cli.target_options import TargetOptions

if TYPE_CHECKING:
    from nca_lab.training import TrainingResult


@with_option_groups
def train(
    experiment: Annotated[str, typer.Argument(metavar="crecer|persistir|regenerar|texture")],
    figures: TargetOptions,
    steps: Annotated[
        int | None, typer.Option("--pasos", "--steps", help="Training steps.", show_default="the recipe's")
    ] = None,
    name: Annotated[
        str | None, typer.Option(help="The run's name.", show_default="FIGURE-EXPERIMENT")
    ] = None,
    recipe: Annotated[str, typer.Option(metavar="fast|quick|paper", help="How to train.")] = "fast",
    parent: Annotated[
        str | None, typer.Option("--from", metavar="NAME", help="Start from this model.")
    ] = None,
    detail: Annotated[
        bool | None,
        typer.Option(
            "--detail/--no-detail",
            help="Draw up to 16×16 pixels a cell. With --from and its picture, train only that.",
            show_default="on for --imagen and --text",
        ),
    ] = None,
    features: Annotated[
        str | None,
        typer.Option(metavar="vgg|patches|FILE", help="What a texture's loss compares.", show_default="vgg"),
    ] = None,
    scratch: Annotated[
        bool, typer.Option("--scratch", help="Start from random weights, never from a starter.")
    ] = False,
    laplacian: Annotated[
        bool | None,
        typer.Option(
            "--laplacian/--no-laplacian",
            help="Perceive with a Laplacian too.",
            show_default="on for --imagen and --text",
        ),
    ] = None,
    wrap: Annotated[
        bool | None, typer.Option("--wrap/--no-wrap", help="Join opposite edges of the grid into a torus.")
    ] = None,
    channels: Annotated[int | None, typer.Option(help="Numbers in a cell.", show_default="16")] = None,
    hidden: Annotated[int | None, typer.Option(help="Hidden units.", show_default="128")] = None,
    seed: Annotated[int, typer.Option(help="The same seed gives the same model.")] = 0,
    engine: EngineOption = "auto",
    threads: ThreadsOption = None,
    force: ForceOption = False,
    web: SiteOption = DEFAULT_SITE_DIRECTORY,
    as_json: JsonOption = False,
) -> None:
    """Train a figure to grow (crecer), to hold too (persistir), or to heal too (regenerar); or a texture.

    The figure is a lizard unless you give another; give several to train them all.
    The same command resumes a run that was stopped.
    """
    from nca_lab.model import load_parent
    from nca_lab.targets import from_figure

    targets, failures = figures.create_targets(texture=experiment == "texture")
    if failures and not targets:
        raise UserError("\n".join(map(str, failures)))
    for failure in failures:
        print(f"Skipping a figure: {failure}", file=sys.stderr)

    parent_model = None if parent is None else load_parent(parent, web=web)
    if figures.size is not None and not targets and (parent_model or experiment != "texture"):
        if parent_model:
            raise UserError("With --from, --size needs the figure too: give --emoji, --imagen or --figure.")
        targets = [from_figure("lizard", size=figures.size)]

    from nca_lab.cli.progress import open_progress_display
    from nca_lab.training import make_plan, train_many

    plans = [
        make_plan(
            experiment,
            target,
            recipe=recipe,
            steps=steps,
            laplacian=laplacian,
            wrap=wrap,
            seed=seed,
            channels=channels,
            hidden=hidden,
            parent=parent_model,
            scratch=scratch,
            detail=detail,
            features=features,
        )
        for target in (*targets,) or (None,)
    ]
    with handle_interrupt(), open_progress_display() as show_progress:
        outcomes = train_many(
            plans, engine=engine, threads=threads, name=name, force=force, web=web, on_progress=show_progress
        )

    results = [outcome for outcome in outcomes if not isinstance(outcome, UserError)]
    failures += [outcome for outcome in outcomes if isinstance(outcome, UserError)]
    if as_json:
        print_json([_summarize_result(result) for result in results])
    else:
        for result in results:
            _print_result(result)
    if failures:
        raise UserError("\n".join(map(str, failures)))


def _summarize_result(result: "TrainingResult") -> dict[str, object]:
    locations = {"name": result.model.name, "file": str(result.file), "page": result.address}
    return {**locations, "advice": result.advice, **asdict(result.quality)}


def _print_result(result: "TrainingResult") -> None:
    print(f"\nSaved {result.file}")
    print_metrics(result.quality)
    if result.advice:
        print(result.advice)
    print(f"Open {result.address}")
