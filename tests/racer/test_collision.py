"""Collisions and the radar, compared with a brute-force Shapely implementation."""

from dataclasses import replace
from functools import cache
from itertools import combinations

import numpy as np
import pytest
import shapely

from racer.bench import TRAFFIC_DRIVER_PATH
from racer.driver import Driver, Topology
from racer.export import load_driver
from racer.field import Field
from racer.sim.car import CRASHED, RUNNING, Car
from racer.sim.collision import Body, bodies_intersect, get_body
from racer.sim.traffic import Traffic, get_traffic_bodies, hits_traffic
from racer.sim.walls import get_track_distance, hits_wall
from racer.simulate import FINISHED, Heat, Race, run_heats
from racer.tracks.build import build_track
from racer.tracks.named import load_track

RADAR = Topology(radar=True)
get_track = cache(load_track)
STRAIGHT = build_track(
    "straight", [[x, y, 6, 6] for x, y in [*((x, 0) for x in range(0, 2001, 50)), (1000, 600), (-100, 0)]]
)


def get_outline(body):
    corners = np.array([1, -1, -1, 1]) * body.length / 2 + np.array([1, 1, -1, -1]) * body.width * 0.5j
    corners = complex(body.x, body.y) + complex(body.heading_x, body.heading_y) * corners
    return shapely.Polygon(np.column_stack([corners.real, corners.imag]))


def create_straight_genome(topology=RADAR, throttle=9):
    """A genome that ignores its senses and never steers."""
    return np.array([*np.zeros(topology.genes - 3), throttle, -9, -9], np.float32)


def get_cross_section(track, distance):
    """The left and right ends of the road there, as complex numbers."""
    gates, at = track.gates, distance % track.length
    return (
        np.interp(at, gates.distance, gates[f"{wall}_x"] + 1j * gates[f"{wall}_y"])
        for wall in ("left", "right")
    )


def place_randomly(rng, track, state, distance):
    """Set a random lateral position and heading. Return the lateral offset and the road width."""
    left, right = get_cross_section(track, distance)
    fraction, heading = rng.uniform(0.05, 0.95), np.exp(1j * rng.uniform(0, 2 * np.pi))
    position = left + fraction * (right - left)
    state.x, state.y, state.heading_x, state.heading_y = (
        position.real,
        position.imag,
        heading.real,
        heading.imag,
    )
    state.segment = np.searchsorted(track.gates.distance, distance % track.length, "right") - 1
    state.start_distance, state.progress = distance % track.length - distance, distance
    state.speed = rng.uniform(0, 40)
    return (fraction - 0.5) * abs(right - left), abs(right - left)


def compute_expected_radar(track, state, side, others):
    """The definition in docs/racing.md. Each of `others` is (distance, speed, offset, road width)."""
    left, right = get_cross_section(track, state.progress)
    slope = (complex(state.heading_x, state.heading_y) / (right - left) * abs(right - left)).real
    lanes, readings = side + 3 * slope + np.arange(-4, 5, 2), [np.zeros(5)]
    for distance, speed, its_side, width in others:
        gap = (distance - state.progress + track.length / 2) % track.length - track.length / 2
        near = np.interp(gap, [-9, -5, 5, 15 + 1.5 * max(0, state.speed - speed)], [0, 1, 1, 0])
        way = np.sign(side - its_side)
        if gap > 5 and width / 2 - abs(its_side) < 4.5:
            way = -np.sign(its_side)
        from_car, from_wall = way * (lanes - its_side), width / 2 + 0.9 - way * lanes
        readings.append(near * (1 - np.clip(np.minimum(from_car, from_wall) / 3.5, 0, 1)))
    return np.max(readings, axis=0)


def create_random_traffic(rng, track):
    count = int(track.length / 25)
    return Traffic(
        rng.uniform(0, 30), np.sort(rng.uniform(0, track.length, count)), rng.uniform(-1, 1, count)
    )


def test_bodies_intersect_matches_shapely():
    rng, touching = np.random.default_rng(0), []
    for _ in range(1500):
        a, b = (
            Body(*rng.uniform(-4, 4, 2), np.cos(turn), np.sin(turn), rng.uniform(0.5, 9), rng.uniform(0.5, 4))
            for turn in rng.uniform(0, 7, 2)
        )
        touching.append(get_outline(a).intersects(get_outline(b)))
        assert bodies_intersect(a, b) == touching[-1]
    assert 0.2 < np.mean(touching) < 0.8


@pytest.mark.parametrize("name", ["eight", "harbour", "alpine", "random-14"])
def test_traffic_collision_and_radar_match_brute_force(name):
    track, rng, contacts, seen = get_track(name), np.random.default_rng(1), [], []
    for _ in range(100):
        traffic = create_random_traffic(rng, track)
        race = Race(Car(), RADAR, create_straight_genome()[None], Heat(track, metres=1e5, traffic=traffic))
        state = race.states[0]
        side, _ = place_randomly(rng, track, state, rng.uniform(0, 3 * track.length))
        state.time = rng.uniform(0, 100)
        distances = traffic.ahead + traffic.speed * state.time
        widths = np.interp(distances % track.length, track.gates.distance, track.gates.width)
        others = zip(
            distances,
            np.full(len(widths), traffic.speed),
            traffic.places * (widths / 2 - 1.4),
            widths,
            strict=True,
        )
        seen.append(race.get_activations(0)[0][8:])
        assert seen[-1] == pytest.approx(compute_expected_radar(track, state, side, others), abs=0.03)
        if hits_wall(Car(), state, track.gates):
            continue
        apart = np.abs((distances - state.progress + track.length / 2) % track.length - track.length / 2)
        bodies = [body for body, _ in get_traffic_bodies(traffic, track.gates, 0, state.time)]
        level = [
            get_outline(body) for body, metres in zip(bodies, apart, strict=True) if metres < track.length / 8
        ]
        contacts.append(shapely.intersects(get_outline(get_body(Car(), state)), level).any())
        assert hits_traffic(traffic, track.gates, Car(), state) == contacts[-1]
    assert 3 < sum(contacts) < len(contacts) / 2
    assert 0.2 < np.mean(seen) < 0.8


@pytest.mark.parametrize("name", ["eight", "alpine"])
def test_field_radar_matches_brute_force_on_any_lap(name):
    track, rng = get_track(name), np.random.default_rng(2)
    for _ in range(60):
        field = Field(Car(), [Driver(Car(), RADAR, create_straight_genome())] * 6, track, 9)
        distances = rng.choice([0, 500]) + rng.uniform(-30, 30, 6) + track.length * rng.integers(0, 3, 6)
        places = [place_randomly(rng, track, *car) for car in zip(field.states, distances, strict=True)]
        field.states[5].status = CRASHED
        before = field.states.copy()
        field.step()
        others = [(before[n].progress, before[n].speed, *places[n]) for n in range(1, 5)]
        expected = compute_expected_radar(track, before[0], places[0][0], others)
        assert field.networks.network.activations[0, 8:, 0] == pytest.approx(expected, abs=0.03)


def test_traffic_on_other_level_of_bridge_is_neither_sensed_nor_hit(overtaker):
    track = get_track("eight")
    along = np.arange(0, track.length, 0.5)
    centre = sum(get_cross_section(track, along)) / 2
    apart = np.abs(centre - centre[:, None]) + 1e6 * ~(
        np.abs(along - along[:, None] - track.length / 2) < 200
    )
    under, over = along[list(np.unravel_index(apart.argmin(), apart.shape))]
    parked = Traffic(0.0, np.full(5, over), np.linspace(-1, 1, 5))  # right across the road
    heats = [Heat(track, metres=under + 50, traffic=traffic) for traffic in (None, parked)]
    alone, passing, stopped = run_heats(
        Car(), RADAR, overtaker.genome[None], [*heats, Heat(track, traffic=parked)]
    )[:, 0]
    assert apart.min() < 1
    assert (passing.status, passing.time) == (FINISHED, alone.time)
    assert stopped.furthest == pytest.approx(over, abs=30)


@pytest.mark.parametrize("top_speed", [40.0, 150.0, 1000.0])
def test_step_cars_never_tunnels_through_another_car(top_speed):
    car = Car(top_speed=top_speed, friction=0.0)
    for metres in np.random.default_rng(3).uniform(100, 200, 10):
        heat = Heat(STRAIGHT, 5, traffic=Traffic(0.0, np.array([metres]), np.zeros(1)))
        state = run_heats(
            car._replace(max_acceleration=10_000), RADAR, create_straight_genome()[None], [heat]
        )[0, 0]
        assert (state.status, state.speed) == (CRASHED, top_speed)
        assert metres - 4.5 <= state.progress < metres - 3.5

        field = Field(
            car, [Driver(car, RADAR, create_straight_genome(throttle=t)) for t in (-9, 9)], STRAIGHT
        )
        for state, x in zip(field.states, (300 + metres, 300), strict=True):
            state.x, state.y, state.heading_x, state.heading_y, state.start_distance = x, 0, 1, 0, 0
            state.segment = np.searchsorted(STRAIGHT.gates.distance, x) - 1
            state.progress = get_track_distance(STRAIGHT.gates, state.segment, x, 0)
        field.states[1].speed = top_speed
        while field.running == 2 and not field.contacts.any():
            field.step()
        parked, follower = field.states
        assert (field.contacts.tolist(), parked.x, follower.speed < 1) == ([0, 1], 300 + metres, True)
        assert 4.5 <= parked.x - follower.x < 6


def test_field_cars_never_overlap():
    overtaker = load_driver(TRAFFIC_DRIVER_PATH)  # Unlike the gallery's, it never changes.
    blind = overtaker.genome.copy()
    blind[:78].reshape(6, 13)[:, 8:] = 0
    slow = blind.copy()
    slow[-22:-16], slow[-16:-10], slow[-3:] = 0, 0, (0.1, -9, -9)
    drivers = [replace(overtaker, genome=genome) for genome in (slow, blind, blind, slow, blind, blind)]
    field = Field(Car(), drivers, get_track("harbour"))
    for _ in range(1200):
        field.step()
        shapes = [get_outline(get_body(Car(), state)) for state in field.states if state.status == RUNNING]
        assert not any(a.intersects(b) for a, b in combinations(shapes, 2))
    assert field.contacts.sum() >= 4
    assert field.running == 6
