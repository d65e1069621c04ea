"""Rays and collisions, which look at a few segments, against Shapely testing every wall."""

from functools import cache

import numpy as np
import pytest
import shapely
from hypothesis import given, settings
from hypothesis import strategies as st

from racer.driver import Topology
from racer.sim.car import CRASHED, RUNNING, Car, Controls
from racer.sim.sensors import get_ray_endpoints
from racer.sim.walls import hits_wall
from racer.simulate import Heat, Race, create_start_states, create_world, step_with_controls
from racer.tracks.build import build_track
from racer.tracks.named import load_track

CAR = Car()
TOPOLOGIES = [
    Topology(),
    Topology(rays=(-90.0, -1.0, 45.0, 90.0), max_ray_distance=200),
    Topology(rays=(30.0,), max_ray_distance=15),
]
NAMES = ["eight", "harbour", "alpine", "random-3", "folded"]


@cache
def get_track(name):
    if name == "folded":  # sharp corners, whose inner walls come to a point
        corners = np.array([[0, 0], [150, 0], [20, 60], [90, 120], [-40, 110], [0, 0]])
        points = np.linspace(corners[:-1], corners[1:], 50, endpoint=False, axis=1).reshape(-1, 2)
        return build_track(name, np.column_stack([points, np.full_like(points, 7)]))
    return load_track(name)


def get_walls(track, segment):
    """Every wall; on the figure eight, every wall of the car's own level."""
    posts, distance = track.posts.astype(float), track.gates.distance
    segments = np.stack([posts, np.roll(posts, -1, axis=0)], axis=1)
    if track.name == "eight":
        apart = np.abs(distance[:-1] - distance[segment])
        segments = segments[np.minimum(apart, track.length - apart) < track.length / 4]
    return shapely.multilinestrings(np.vstack([segments[..., :2], segments[..., 2:]]))


def get_outline(state):
    heading, centre = complex(state.heading_x, state.heading_y), complex(state.x, state.y)
    corners = centre + heading * (np.array([1, -1, -1, 1]) * 2.25 + np.array([1, 1, -1, -1]) * 0.9j)
    return shapely.Polygon(np.column_stack([corners.real, corners.imag]))


def place_randomly(rng, track, state):
    """Anywhere on the track, pointing anywhere."""
    state.segment = rng.integers(len(track.posts))
    along, across, angle = rng.random(), rng.random(), rng.uniform(0, 2 * np.pi)
    gate = (1 - along) * track.posts[state.segment].astype(float)
    gate += along * track.posts[(state.segment + 1) % len(track.posts)].astype(float)
    state.x, state.y = (1 - across) * gate[:2] + across * gate[2:]
    state.heading_x, state.heading_y = np.cos(angle), np.sin(angle)


@pytest.mark.parametrize("name", NAMES)
@settings(derandomize=True, deadline=None, max_examples=6, database=None)
@given(seed=st.integers(0, 2**32), topology=st.sampled_from(TOPOLOGIES))
def test_rays_and_wall_collisions_match_brute_force(name, seed, topology):
    track, rng = get_track(name), np.random.default_rng(seed)
    race = Race(CAR, topology, np.zeros((1, topology.genes)), Heat(track))
    state, crashes = race.states[0], []
    for _ in range(40):
        place_randomly(rng, track, state)
        walls = get_walls(track, state.segment)
        crashes.append(get_outline(state).intersects(walls))
        assert hits_wall(CAR, state, track.gates) == crashes[-1]
        if crashes[-1]:
            continue
        heading = complex(state.heading_x, state.heading_y)
        nose = complex(state.x, state.y) + 2.25 * heading
        inputs = race.get_activations(0)[0]
        ends = get_ray_endpoints(CAR, state, race.world.ray_directions, topology.max_ray_distance, inputs)
        for degrees, reading, end in zip(topology.rays, inputs, ends, strict=False):
            far = nose + topology.max_ray_distance * heading * np.exp(-1j * np.radians(degrees))
            hits = shapely.LineString([(nose.real, nose.imag), (far.real, far.imag)]).intersection(walls)
            expected = (
                topology.max_ray_distance
                if hits.is_empty
                else hits.distance(shapely.Point(nose.real, nose.imag))
            )
            assert reading**2 * topology.max_ray_distance == pytest.approx(expected, abs=1e-3)
            assert complex(*end) == pytest.approx(
                nose + (far - nose) * expected / topology.max_ray_distance, abs=1e-3
            )
    assert 0 < sum(crashes) < len(crashes)


@pytest.mark.parametrize("top_speed", [40.0, 150.0, 1000.0])
def test_step_cars_never_tunnels_through_wall(top_speed):
    car, track, rng = Car(top_speed=top_speed, friction=0.0), get_track("alpine"), np.random.default_rng(1)
    world, walls = create_world(car, Topology(), Heat(track, metres=np.inf)), get_walls(track, 0)
    for _ in range(60):
        states = create_start_states(car, Heat(track), 1)
        place_randomly(rng, track, states[0])
        if get_outline(states[0]).intersects(walls):
            continue
        states.speed, start = top_speed, (states[0].x, states[0].y)
        while states[0].status == RUNNING:
            step_with_controls(world, states, Controls())
        assert states[0].status == CRASHED
        assert get_outline(states[0]).intersects(walls)
        assert not shapely.LineString([start, (states[0].x, states[0].y)]).intersects(walls)
