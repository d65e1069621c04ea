"""Every tag of the course, as a learner meets it."""

import json
import re
import shutil
import subprocess
import sys
from xml.etree import ElementTree

import numba
import pytest
from websockets.sync.client import connect

from course import mistakes, see
from racer.sim.deterministic_math import inlined

STEPS = range(1, 8)
MARKERS = r"TODO\(step|(BEGIN|END) SOLUTION"
SEE = [sys.executable, "-m", "course.see"]


@pytest.fixture
def run(create_environment):
    def run(directory, *command, compiled=False):
        env = create_environment(directory, compiled=compiled)
        return subprocess.run(
            command, cwd=directory, env=env, capture_output=True, encoding="utf-8", timeout=300
        )

    return run


@pytest.mark.parametrize("step", STEPS[:-1])
def test_next_starter_adds_only_its_todos_tests_and_notebook(step, course_repository, run):
    """So the test of each starter below also shows that the previous solution passes."""
    tags = f"step-{step:02}-solution", f"step-{step + 1:02}-start"
    diff = run(course_repository, "git", "diff", "-U0", *tags, "--", f":!*step{step + 1:02}*").stdout
    changes = re.findall(r"^[+-](?![+-]{2} ).*", diff, re.MULTILINE)
    assert changes and all(re.match(r"\+ *(#|//) ", line) for line in changes)
    assert not run(course_repository, "git", "grep", "-E", MARKERS, tags[0], "racer", "web").stdout


@pytest.mark.parametrize(("step", "stage"), [*((step, "start") for step in STEPS), (STEPS[-1], "solution")])
def test_tag_fails_only_tests_of_its_starter(step, stage, clone_tag, run, tmp_path):
    directory, report = clone_tag(step, stage), tmp_path / "report.xml"
    done = run(directory, sys.executable, "-m", "pytest", "--maxfail=0", f"--junitxml={report}")
    cases = list(ElementTree.parse(report).iter("testcase"))
    assert {case.get("classname") for case in cases} == {f"tests.test_step{n:02}" for n in STEPS[:step]}
    failed = set()
    for case in cases:
        if stage == "start" and case.get("classname").endswith(f"{step:02}"):
            assert f"Step {step}: write " in case.findtext("failure", ""), done.stdout
            assert len(case.findtext("failure").splitlines()) < 25
            failed.add(f"tests/test_step{step:02}.py::{case.get('name')}")
        else:
            assert not len(case), done.stdout  # no failure, error or skip

    todos = run(directory, "git", "grep", "-h", "-A1", "-E", MARKERS, "racer", "web").stdout
    pointers = re.findall(rf"TODO\(step-{step:02}\).* (\S+\.md)\n.* pytest (\S+)", todos)
    assert len(pointers) >= 3 if stage == "start" else not todos
    assert len(pointers) == len(re.findall("TODO|SOLUTION", todos))
    assert all((directory / chapter).is_file() and test in failed for chapter, test in pointers)


@pytest.mark.parametrize(
    ("step", "caption"),
    [(2, "Rays, left to right: 0."), (3, "2 random networks: the furthest went"), (5, "Generation 0: ")],
)
def test_see_writes_plot(step, caption, clone_tag, run):
    directory = clone_tag(step, "solution")
    done = run(directory, *SEE, str(step), "--cars", "2", "--generations", "1")
    assert done.returncode == 0, done.stderr
    picture = ElementTree.parse(directory / "pictures" / f"step{step:02}.svg")
    assert any(text.startswith(caption) for text in picture.getroot().itertext())


@pytest.mark.parametrize(("step", "cars"), [(1, 1), (4, 2)])
def test_see_serves_drivable_car(step, cars, clone_tag, create_environment):
    directory = clone_tag(step, "solution")
    command = [*SEE, str(step), "--port", "0"]
    env = create_environment(
        directory, compiled=step == 1
    )  # which shows that the stubs of later steps compile
    with subprocess.Popen(command, cwd=directory, env=env, stdout=subprocess.PIPE) as server:
        try:
            host = re.search(r"127\.0\.0\.1:\d+", server.stdout.readline().decode())[0]
            with connect(f"ws://{host}/live", proxy=None) as tab:
                tab.send('{"type": "drive", "driving": true}')
                tab.send('{"type": "keys", "held": ["throttle"]}')
                for _ in range(300):
                    tab.send('{"type": "next"}')
                    frame = json.loads(tab.recv(30))
                    if frame["type"] == "frame" and frame["cars"][-1][4] > 1:
                        break
        finally:
            server.kill()
    assert [car[4] > 1 for car in frame["cars"]] == [True] * cars


def test_last_solution_equals_source(clone_tag, pytestconfig):
    directory, root = clone_tag(7, "solution"), pytestconfig.rootpath
    for path in [*root.glob("racer/**/*.py"), *root.glob("web/racer/**/*.js"), *root.glob("course/*.py")]:
        ours = re.sub(r"(?m)^.* (BEGIN|END) SOLUTION.*\n", "", path.read_text(encoding="utf-8"))
        assert (directory / path.relative_to(root)).read_text(encoding="utf-8") == ours


def test_see_step_6_verifies_champion(clone_tag, run):
    done = run(clone_tag(6, "solution"), *SEE, "6", "--cars", "10", "--generations", "1", compiled=True)
    assert re.search(r"Python and JavaScript agree.*\n.*racer.html#champion", done.stdout), done.stderr


def test_see_step_7_writes_comparison(tmp_path, monkeypatch):
    """Its solution is the project's own code, whose kernels are compiled already."""
    monkeypatch.chdir(tmp_path)
    see.main(["7", "--cars", "4", "--generations", "1"])
    assert "yours, with a limit" in (tmp_path / "pictures" / "step07.svg").read_text(encoding="utf-8")


def test_cherry_pick_of_starters_keeps_answers(course_repository, run, tmp_path):
    def git(*arguments):
        done = run(
            directory, "git", "-c", "user.name=A learner", "-c", "user.email=a@example.invalid", *arguments
        )
        assert done.returncode == 0, done.stdout + done.stderr

    directory = shutil.copytree(course_repository, tmp_path / "mine")
    for step in STEPS:
        if step > 1:
            git("cherry-pick", f"step-{step:02}-start")
        for path in [*directory.glob("racer/**/*.py"), *directory.glob("web/racer/**/*.js")]:
            text = path.read_text(encoding="utf-8")
            path.write_text(re.sub(r"\S+ TODO\(step.*\n.*\n.*", "my answer", text), "utf-8", newline="\n")
        git("commit", "-am", f"Step {step}")
    assert (directory / "racer" / "sim" / "car.py").read_text(encoding="utf-8").count("my answer") == 3
    assert (directory / "tests" / "test_step07.py").is_file()


def test_compile_error_is_shortened(clone_tag, run, tmp_path):
    directory = shutil.copytree(clone_tag(1, "solution"), tmp_path / "mine")
    car, answer = directory / "racer" / "sim" / "car.py", "return float(np.ones(2) @ np.ones(2))"
    source, count = re.subn(r"return speed / car\.wheelbase.*", answer, car.read_text(encoding="utf-8"))
    assert count == 1
    car.write_text(source, encoding="utf-8")
    done = run(directory, *SEE, "1", "--port", "0", compiled=True)
    location, line, *advice = done.stderr.splitlines()
    assert re.match(r"Error: The compiler stopped at racer.sim.car\.py, line \d+", location), done.stderr
    assert (done.returncode, line.strip(), len(advice)) == (1, answer, 3)
    assert "World" not in done.stderr  # the arguments of the kernel that calls it


def test_explain_error_names_stub(clone_tag, monkeypatch):
    @inlined
    def stub():
        raise NotImplementedError

    @inlined
    def caller():
        return stub() * 2.0

    with pytest.raises(numba.TypingError) as failure:
        numba.njit(lambda: caller())()
    monkeypatch.setattr(mistakes, "ROOT", clone_tag(2, "start"))
    assert mistakes.explain_error(failure.value) == "Step 2: write ray_to_wall in racer/sim/sensors.py"
    monkeypatch.setattr(mistakes, "ROOT", clone_tag(3, "solution"))
    assert "Add its `return`" in mistakes.explain_error(failure.value)
