import csv
from dataclasses import replace
from pathlib import Path

import pytest

from nca_lab.engines.cpu import CpuEngine
from nca_lab.training import Training, make_plan, train
from nca_lab.training.recipe import FAST

pytestmark = pytest.mark.usefixtures("short_evaluation")

OPTIONS = {"recipe": replace(FAST, steps=12, rollout=(4, 6)), "hidden": 8}
METRICS_PATH = Path("modelos/regenerar/metrics.csv")


def read_metrics():
    header, *rows = csv.reader(METRICS_PATH.read_text("utf-8").splitlines())
    assert header == ["step", "loss", "learning_rate"]
    return [(int(step), float(loss), float(learning_rate)) for step, loss, learning_rate in rows]


def test_on_step_and_metrics_file_have_every_step_at_full_precision(small_target):
    trainer = Training(make_plan(target=small_target, **OPTIONS), CpuEngine(1))
    expected = [
        (step, float(trainer.step().losses.mean()), trainer.recipe.get_learning_rate(step))
        for step in range(1, 13)
    ]
    events = []
    train(target=small_target, on_step=events.append, **OPTIONS)
    assert events == [("regenerar", *row) for row in expected]
    assert read_metrics() == expected


@pytest.mark.parametrize("unsaved_rows", ["6,0.5,0.5\n7,0.5,0.5\n", "1"], ids=["later", "partial"])
def test_save_callback_discards_rows_after_resumed_step(small_target, interrupt_at, unsaved_rows):
    with pytest.raises(KeyboardInterrupt):
        train(target=small_target, on_progress=interrupt_at(5), **OPTIONS)
    saved_rows = read_metrics()
    METRICS_PATH.write_bytes(METRICS_PATH.read_bytes() + unsaved_rows.encode())
    events = []
    train(target=small_target, on_step=events.append, **OPTIONS)
    assert read_metrics() == saved_rows + [event[1:] for event in events]
    assert [row[0] for row in read_metrics()] == list(range(1, 13))


def test_save_callback_retries_locked_metrics_file(small_target, save_and_report_every_step, monkeypatch):
    events = []
    original_open = Path.open

    def open_unless_locked(path, *arguments, **options):
        if path.name == METRICS_PATH.name and 3 <= len(events) < 8:
            raise PermissionError(13, "Permission denied")
        return original_open(path, *arguments, **options)

    monkeypatch.setattr(Path, "open", open_unless_locked)
    train(target=small_target, on_step=events.append, **OPTIONS)
    assert read_metrics() == [event[1:] for event in events]
