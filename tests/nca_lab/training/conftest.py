import pytest

from nca_lab.targets import from_figure
from nca_lab.training.runs import callbacks


@pytest.fixture(autouse=True)
def empty_working_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="session")
def small_target():
    return from_figure("lizard", size=10)


@pytest.fixture
def save_and_report_every_step(monkeypatch):
    monkeypatch.setattr(callbacks, "SAVE_INTERVAL_SECONDS", -1)
    monkeypatch.setattr(callbacks, "REPORT_INTERVAL_SECONDS", -1)


@pytest.fixture
def interrupt_at(save_and_report_every_step):
    """Returns a function that creates an `on_progress` callback, which raises KeyboardInterrupt at a step."""

    def create_callback(step):
        def on_progress(progress):
            if progress.step >= step:
                raise KeyboardInterrupt

        return on_progress

    return create_callback


@pytest.fixture
def short_evaluation(monkeypatch):
    """Shortens the rollouts of snapshots and metrics, which take longer than a short training."""
    monkeypatch.setattr("nca_lab.model.get_step_scale", lambda side: 0.01)
