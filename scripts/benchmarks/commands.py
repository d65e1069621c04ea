"""Every command, from start to exit: with no compiled kernels, with them, and on a large input."""

import tempfile

from benchmarks.inputs import TRAIN_TEXTURE_COMMAND
from benchmarks.measure import print_header, print_row, record_failure, time_command

# The large variant replaces `small` with `large` and appends the value. None means that there is none.
COMMANDS = {
    "nca --help": None,
    "nca list": None,
    "nca site": None,
    "nca target --emoji 🦊 --out a.png": "--size 128",
    "nca target --imagen small.jpg --out a.png": "",
    "nca target --imagen small.svg --out a.png": "",
    "nca target --imagen small.gif --loop --out a.png": "",
    "nca target --text hello --out a.png": "--size 128",
    "nca target --figure crewmate --loop --out a.png": "--size 128",
    "nca train regenerar --together --figure pepe --figure crewmate --pasos 5 --force": "--size 128",
    "nca train regenerar --imagen small.gif --loop --pasos 5 --force": "--size 128",
    "nca train regenerar --imagen small.jpg --pasos 5 --force": "--size 128",
    "nca train regenerar --imagen small.jpg --no-detail --wrap --pasos 5 --force": "--size 128",
    TRAIN_TEXTURE_COMMAND: "--size 400",
    "nca import small.json --name imported --force": None,
    "nca eval small": "",
    "nca verify small": "",
    "nca bench small": "",
    "nca render small --out a.gif": "",
    "nca render pepe --out a.mp4": "--frame 1920x1080",
    "nca render pepe --at 100 --out a.png": "--at 1000",
    "nca render family --out a.mp4": "--frame 1920x1080",
    "nca render walking --out a.webm": "--seconds 40",
    "nca render small-texture --no-check --at 100 --out a.png": "--frame 810x810",
    "nca render small-texture --no-check --seconds 2 --out a.mp4": "--seconds 20",
    "nca eval family": None,
    "nca verify pepe": None,
    "nca plot regenerar pepe --out a.png": None,
    "nca export small --out a.html": "",
    "nca export small --bare --out a.html": "",
    "nca export small --out a.js": "",
    "nca export small --out a.glsl": "",
    "nca export small --out a.onnx": "",
    "racer --help": None,
    "racer list": None,
    "racer tracks small.csv": "",
    "racer tracks small.gpx": "",
    "racer tracks small-session.csv": "",
    "racer tracks small-session.vbo": "",
    "racer tracks small-road.png --scale 2": "",
    "racer tracks small-map.yaml": "",
    "racer evolve --generations 10 --name short --force": "--pop 1000",
    "racer evolve --traffic --generations 10 --name passing --force": "--pop 1000",
    "racer serve --generations 10 --name served --force --speed max --exit --port 0": "--pop 1000",
    "racer eval braker --track small.csv": "",
    "racer eval overtaker --traffic --track small.csv": "",
    "racer eval --policy policy.py:drive --track small.csv": "",
    "racer eval braker --track small.csv --telemetry a.csv --force": "",
    "racer eval braker --track small.csv --telemetry a.png --force": "",
    "racer race braker --policy policy.py:drive --track small.csv --laps 1 --out a.html": "",
    "racer race small-class --track small.csv --out a.html": "",
    "racer verify braker": None,
    "racer verify driver overtaker": None,
    "racer render braker --track small.csv --out a.mp4": "",
    "racer render braker --track small.csv --out a.gif": "",
    "racer export braker --track small.csv --out a.html": "",
    "racer bench": None,
}


FIRST_USE_COMMANDS = ("nca eval small", "racer verify driver overtaker")  # They compile every kernel.


def print_report() -> None:
    print_header("Command", "s", "MB", "Large, s", "MB")
    with tempfile.TemporaryDirectory() as cache:

        def print_costs(title: str, lines: list[str]) -> None:
            with record_failure(title):
                costs = [time_command(line, NUMBA_CACHE_DIR=cache)[0] for line in lines]
                cells = [cell for cost in costs for cell in (f"{cost.seconds:.1f}", cost.megabytes)]
                print_row(title, *[*cells, "", ""][:4])

        for command in FIRST_USE_COMMANDS:
            print_costs(f"`{command}`, with no compiled kernels", [command])
        for command, large_options in COMMANDS.items():
            lines = [f"{command} --force" if "--out" in command else command]  # The commands reuse paths.
            if large_options is not None:
                lines.append(f"{lines[0].replace('small', 'large')} {large_options}")
            print_costs(f"`{command.removesuffix(' --force')}`", lines)
