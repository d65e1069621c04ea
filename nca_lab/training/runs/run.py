"""A training with a run directory: it saves and publishes as it goes, and equal settings resume it."""

import logging
from contextlib import nullcontext
from dataclasses import dataclass, replace
from pathlib import Path

from labkit.io.files import write_atomic
from labkit.io.names import normalize_name
from labkit.runs import DEFAULT_RUNS_DIRECTORY, DEFAULT_SITE_DIRECTORY, Run
from labkit.runs.lookup import find_numbered_runs
from labkit.runs.resolution import open_run
from labkit.runs.scheduling import BackgroundExecutor
from labkit.site import get_model_path, get_page_url, save_model
from nca_lab.engines import Engine, create_engine_unchecked, get_thread_count, make_engine
from nca_lab.evaluate import AnyMetrics, get_stored_metrics
from nca_lab.model import Model, load_model, load_parent
from nca_lab.rule_config import RuleConfig
from nca_lab.tasks import create_task
from nca_lab.training.lockstep import TrainerBarrier
from nca_lab.training.loss import Loss
from nca_lab.training.plan import TargetLike, make_plan
from nca_lab.training.recipe import Recipe
from nca_lab.training.runs import callbacks, decoder
from nca_lab.training.runs.callbacks import ProgressFunction, StepFunction
from nca_lab.training.runs.earlier_defaults import match_stored_run
from nca_lab.training.runs.resource_estimates import validate_memory
from nca_lab.training.runs.state import load_state, warm_start
from nca_lab.training.settings import Settings
from nca_lab.training.texture_plan import Features
from nca_lab.training.trainer import Callback, Training

TARGET_FILE_NAME = "target.png"
log = logging.getLogger(__name__)


@dataclass(frozen=True, repr=False)
class TrainingResult:
    model: Model
    quality: AnyMetrics
    advice: str | None  # If the metrics are poor: what is wrong, and what to try.
    file: Path  # The exported model.
    address: str  # The URL of its page.

    def __repr__(self) -> str:
        return f"<TrainingResult {self.model.name!r}: {self.quality}>"


@dataclass(frozen=True, kw_only=True)
class RunOptions:
    """The arguments of `train` that do not affect the trained model."""

    name: str | None
    force: bool
    site_directory: str | Path
    runs_directory: str | Path
    on_progress: ProgressFunction | None
    on_step: StepFunction | None


def train(
    experiment: str = "regenerar",
    target: TargetLike | None = None,
    *,
    recipe: str | Recipe = "fast",
    steps: int | None = None,
    loss: Loss | None = None,
    rule: RuleConfig | None = None,
    laplacian: bool | None = None,
    wrap: bool | None = None,
    seed: int = 0,
    channels: int | None = None,
    hidden: int | None = None,
    parent: Model | str | Path | None = None,
    scratch: bool = False,
    detail: bool | None = None,
    features: Features | None = None,
    engine: Engine | str = "auto",
    threads: int | None = None,
    name: str | None = None,
    force: bool = False,
    web: str | Path = DEFAULT_SITE_DIRECTORY,
    runs: str | Path = DEFAULT_RUNS_DIRECTORY,
    on_progress: ProgressFunction | None = None,
    on_step: StepFunction | None = None,
) -> TrainingResult:
    """Train, evaluate and publish one model, as `nca train` does.

    A call with the same arguments resumes an unfinished run, and returns the result of a finished one.

    Args:
        experiment: "crecer" (grow), "persistir" (also stay stable), "regenerar" (also regenerate),
            or "texture".
        target: A `Target`, a family or loop, or an image (a path, a Pillow image or an array).
            By default the parent's target, or else the lizard.
        recipe: "fast", "quick", "paper" or a `Recipe`.
        steps: The number of training steps. By default the recipe's.
        loss: A function of the states and the target that returns one value for each sample.
        rule: The perception filters, the padding and the alive mask.
        laplacian: Add the Laplacian to the rule's filters, or remove it.
        wrap: Make the grid a torus.
        seed: The RNG seed.
        channels: The number of channels in a cell.
        hidden: The number of hidden units.
        parent: A model to start from, or its name or path.
        scratch: Start from random weights, never from a starter.
        detail: Train a decoder too.
        features: For a texture, "vgg", "patches" or the path of VGG-16 weights. `make_plan` gives the
            defaults of all the arguments above.
        engine: "auto", "cpu", "cuda", "reference", or the result of `make_engine`.
        threads: The thread count of an engine that is given by name. By default the physical core count.
        name: The run's name. By default TARGET-EXPERIMENT. If another run has it, NAME-2 is used.
        force: Replace the run called `name` instead.
        web: The site directory.
        runs: The directory of the runs.
        on_progress: Called with a `Progress` about five times a second.
        on_step: Called with a `StepEvent` for every training step of the automaton. On a GPU, reading each
            loss synchronises with the host, which slows training.

    Returns:
        The model, its metrics, and the path and URL where it was published.

    Raises:
        UserError: An argument is invalid, or a file cannot be read or written.
    """
    settings = make_plan(
        experiment,
        target,
        recipe=recipe,
        steps=steps,
        loss=loss,
        rule=rule,
        laplacian=laplacian,
        wrap=wrap,
        seed=seed,
        channels=channels,
        hidden=hidden,
        parent=load_parent(parent, web=web, runs=runs) if isinstance(parent, str | Path) else parent,
        scratch=scratch,
        detail=detail,
        features=features,
    )
    if isinstance(engine, str):
        engine = make_engine(engine, threads=threads, network=settings.network, rule=settings.rule)
    options = RunOptions(
        name=name,
        force=force,
        site_directory=web,
        runs_directory=runs,
        on_progress=on_progress,
        on_step=on_step,
    )
    return run_training(settings, engine, options)


def run_training(
    settings: Settings, engine: Engine, options: RunOptions, barrier: TrainerBarrier | None = None
) -> TrainingResult:
    """Start or resume the run that has `settings`, and return its result."""
    name = settings.default_name if options.name is None else options.name
    settings, record = match_stored_run(settings, _find_resumable_runs(name, options))
    parent_path = settings.parent.file if settings.parent else None
    replace_run = options.force
    if not settings.decoder_only:
        validate_memory(settings, engine)
    elif parent_run := decoder.find_parent_run(settings, name, options.runs_directory, options.force):
        name = parent_run.name
        record = parent_run.settings
        parent_path = None
        replace_run = False
    else:
        record = decoder.get_copy_record(settings)

    task = create_task(settings, engine.device)
    with open_run(
        name,
        kind="nca",
        settings=record,
        parent=parent_path,
        force=replace_run,
        runs=options.runs_directory,
        web=options.site_directory,
    ) as run:
        if run.finished:
            model = load_model(run.model_path)
        elif settings.decoder_only and settings.parent:
            model = replace(settings.parent, name=run.name)
        else:
            model = _train_automaton(run, settings, engine, options, barrier)

        needs_decoder = settings.train_decoder and (options.force or not model.detail or not run.finished)
        if needs_decoder:
            model = decoder.train_decoder(run, model, settings, engine, options.on_progress)
        if needs_decoder or not run.finished:
            save_model(run, task.evaluate(model, engine).to_model_file())
            run.finish()
            decoder.delete_decoder_state(run)

        model = load_model(run.model_path)
        return TrainingResult(
            model=model,
            quality=get_stored_metrics(model),
            advice=task.diagnose(model),
            file=get_model_path(run),
            address=get_page_url(run.site_directory, "index.html", run.name),
        )


def _find_resumable_runs(name: str, options: RunOptions) -> list[Run]:
    runs = find_numbered_runs(name, "nca", runs=options.runs_directory)
    if options.force:  # It resumes only the unfinished run with exactly this name.
        return [run for run in runs if not run.finished and normalize_name(run.name) == normalize_name(name)]
    return runs


def _train_automaton(
    run: Run, settings: Settings, engine: Engine, options: RunOptions, barrier: TrainerBarrier | None
) -> Model:
    write_atomic(run.claim_file(TARGET_FILE_NAME), settings.target.png())
    trainer = _create_trainer(run, settings, engine)
    # A background thread uses the time between kernels. A GPU engine can be called from one thread only.
    is_threaded = get_thread_count(engine) > 1
    snapshot_engine = create_engine_unchecked("cpu", 1) if is_threaded else engine
    with (
        BackgroundExecutor(threaded=is_threaded) as executor,
        barrier.join(trainer) if barrier else nullcontext() as batched_step,
    ):
        save = callbacks.SaveCallback(run, trainer.step_count, executor)
        run_callbacks: list[Callback] = [
            callbacks.PublishCallback(run, snapshot_engine, executor),
            callbacks.TimedCallback(callbacks.SAVE_INTERVAL_SECONDS, save),
        ]
        if options.on_step:
            run_callbacks.append(callbacks.StepCallback(run.name, options.on_step))
        if options.on_progress:
            report = callbacks.ProgressCallback(run.name, trainer.task, options.on_progress)
            run_callbacks.append(callbacks.TimedCallback(callbacks.REPORT_INTERVAL_SECONDS, report))
        trainer.fit(run_callbacks, step=batched_step)
    return trainer.model(run.name)


def _create_trainer(run: Run, settings: Settings, engine: Engine) -> Training:
    if trainer := run.resume(lambda path: load_state(path, Training(settings, engine))):
        log.info("Resuming %s at step %d of %d.", run.name, trainer.step_count, trainer.recipe.steps)
        return trainer
    trainer = Training(settings, engine)
    if settings.is_fine_tuning and settings.parent and settings.parent.file:
        warm_start(settings.parent.file.with_name(run.state_path.name), trainer)
    return trainer
