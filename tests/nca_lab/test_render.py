from dataclasses import replace

import av
import numpy as np
import pytest
import torch
from PIL import Image, ImageSequence

from labkit.errors import UserError
from nca_lab import rule
from nca_lab.engines import make_engine
from nca_lab.model import Checkpoint, Model, load_model
from nca_lab.render import render
from nca_lab.rule_config import RuleConfig
from nca_lab.targets import Cast, Target
from nca_lab.video import planning
from nca_lab.video.texture import TexturePlayer

SIDE = 20
PRIMARIES = [(255, 0, 0), (0, 255, 0), (0, 0, 255)]


def create_target(colour=(0, 0, 0), shape=(SIDE, SIDE)):
    return Target("square", np.full((*shape, 4), (*colour, 255), np.uint8), (shape[0] // 2, shape[1] // 2))


def create_flood_model(rate=1.0, shape=(SIDE, SIDE)):
    """Each cell next to an alive one turns black, so the model fills its grid and closes any wound."""
    w1, w2, b2 = torch.zeros(8, 12), torch.zeros(4, 8), torch.zeros(4)
    w1[:4, :4] = torch.eye(4)
    w2[:, :4] = -rate * torch.eye(4)
    b2[3] = rate  # rgba += rate * (black - rgba)
    w2[:3, 4:7] = torch.eye(3)  # hidden units 4 to 6 add a colour, if a cue activates them
    return Model("flood", create_target(shape=shape), [Checkpoint(0, (w1, torch.zeros(8), w2, b2))])


def create_cued_model(beat=None, **timing):
    model = create_flood_model()
    cast = Cast("primaries", tuple(map(create_target, PRIMARIES)), **timing)
    checkpoint = replace(model.checkpoints[0], cues=np.eye(8, dtype=np.float32)[4:7])
    return replace(model, target=cast.targets[0], checkpoints=[checkpoint], cast=cast, beat=beat)


def create_texture_model():
    """An oscillator in each cell, limited to about ±0.3 and coupled to its neighbours by the Laplacian."""
    identity = torch.eye(4)
    rotation = torch.tensor([[0.05, -0.07, 0, 0], [0.07, 0.05, 0, 0], [0, 0, -0.1, 0], [0, 0, 0, 0]])
    linear = torch.cat([rotation, 0.2 * identity], 1)
    w1 = torch.cat([linear, -linear, torch.eye(4, 8), -torch.eye(4, 8)])
    b1 = torch.cat([torch.zeros(8), torch.full((8,), -0.3)])
    w2 = torch.cat([identity, -identity, -0.5 * identity, 0.5 * identity], 1)
    config = RuleConfig(("identity", "laplacian"), "circular", alive_mask=False)
    checkpoint = Checkpoint(0, (w1, b1, w2, torch.tensor([0.005, 0, 0, 0])))
    return Model("waves", create_target(), [checkpoint], rule=config, is_texture=True)


def decode_frames(path, mode="L", frame_ms=50):
    """One array for each `frame_ms`: the file merges identical frames."""
    with Image.open(path) as image:
        frames = [frame.convert(mode) for frame in ImageSequence.Iterator(image)]
    return np.array(
        [frame for frame in frames for _ in range(round(frame.info.get("duration", frame_ms) / frame_ms))]
    )


def count_black_pixels(frames):
    return (frames < 128).sum(axis=(1, 2))


def get_dominant_channels(frames):
    return frames.mean(axis=(1, 2)).argmax(axis=1).tolist()


def replace_wounds(monkeypatch, fatal_count):
    """Make the first `fatal_count` wounds erase every cell."""
    generate = planning._generate_wounds
    monkeypatch.setattr(
        planning,
        "_generate_wounds",
        lambda figure: (mask & (index >= fatal_count) for index, mask in enumerate(generate(figure))),
    )


@pytest.mark.parametrize("name", ["a.gif", "a.webp"])
def test_render_shows_growth_wound_and_healing_in_square_cells(tmp_path, name):
    frames = decode_frames(render(create_flood_model(), tmp_path / name, scale=3))
    cells = frames[:, ::3, ::3]
    np.testing.assert_array_equal(frames, cells.repeat(3, axis=1).repeat(3, axis=2))
    areas = count_black_pixels(cells)
    (wound,) = np.flatnonzero(np.diff(areas) < 0)
    assert (len(areas), areas[0], areas[wound], areas[-1]) == (140, 1, SIDE**2, SIDE**2)
    assert areas[wound + 1] / SIDE**2 == pytest.approx(0.65, abs=0.03)


def test_render_paces_growth_by_visible_change(tmp_path):
    frames = decode_frames(render(create_flood_model(), tmp_path / "a.webp", wound=False, scale=1))
    coverage = (255 - frames.astype(float)).sum(axis=(1, 2)) / 255 / SIDE**2
    growing = coverage[coverage < 0.98]
    assert len(growing) > 75
    np.testing.assert_allclose(growing, np.linspace(0, 1, len(growing)), atol=0.1)


def test_render_centres_figure_rather_than_grid(tmp_path):
    model = load_model("gallery/regenerar")
    shifted = np.roll(model.target.rgba, (5, -7), (0, 1))
    model = replace(
        model, target=Target("lizard", shifted, (model.target.seed[0] + 5, model.target.seed[1] - 7))
    )
    last = decode_frames(render(model, tmp_path / "a.gif", seconds=1, frame="200x100"))[-1]
    left, top, right, bottom = Image.fromarray(last < 230).getbbox()
    assert ((left + right) / 2, (top + bottom) / 2, bottom - top) == pytest.approx((100, 50, 80), abs=2)


def test_render_tries_other_wounds_until_one_heals(tmp_path, monkeypatch):
    replace_wounds(monkeypatch, 2)
    areas = count_black_pixels(decode_frames(render(create_flood_model(), tmp_path / "a.gif", scale=1)))
    assert (np.diff(areas).min() < -0.2 * SIDE**2, areas.min(), areas[-1]) == (True, 1, SIDE**2)


def test_render_fails_with_reason_if_no_wound_heals(tmp_path, monkeypatch):
    replace_wounds(monkeypatch, planning.WOUND_ATTEMPTS)
    with pytest.raises(UserError, match="none of 12 wounds"):
        render(create_flood_model(), tmp_path / "a.gif")
    assert not list(tmp_path.iterdir())
    unchecked = render(create_flood_model(), tmp_path / "a.gif", check=False, scale=1)
    assert count_black_pixels(decode_frames(unchecked))[-1] == 0


def test_render_omits_wound_for_experiment_that_does_not_regenerate(tmp_path, monkeypatch):
    replace_wounds(monkeypatch, planning.WOUND_ATTEMPTS)
    model = replace(create_flood_model(), details={"experiment": "persistir"})
    areas = count_black_pixels(decode_frames(render(model, tmp_path / "a.gif", scale=1)))
    assert (np.diff(areas).min(), areas[-1]) == (0, SIDE**2)


def test_render_fails_with_reason_if_target_is_not_grown(tmp_path):
    with pytest.raises(UserError, match="does not reach its target 'square'"):
        render(create_flood_model(rate=0), tmp_path / "a.gif", wound=False)
    assert render(create_flood_model(rate=0), tmp_path / "a.png").is_file()


def test_render_loop_starts_on_its_last_frame_without_a_jump(tmp_path):
    frames = decode_frames(render(create_flood_model(), tmp_path / "a.webp", loop=True, scale=1))
    np.testing.assert_array_equal(frames[0], frames[-1])
    assert (len(frames), count_black_pixels(frames).min() <= 1) == (140, True)
    assert np.abs(np.diff(frames[:30].mean(axis=(1, 2)))).max() < 25


def test_render_strip_shows_growth_and_healing_in_eight_stills(tmp_path):
    (strip,) = decode_frames(render(create_flood_model(), tmp_path / "a.png", scale=1))
    areas = count_black_pixels(np.array(np.hsplit(strip, 8)))
    assert areas[0] < areas[3] == areas[7] == SIDE**2
    assert areas[4] < areas[5]


def test_render_family_morphs_through_each_target(tmp_path):
    frames = decode_frames(render(create_cued_model(), tmp_path / "a.webp", scale=1), "RGB")
    assert len(frames) == 204
    assert [tuple(frames[index, 13, 13]) for index in (138, 170, 203)] == PRIMARIES


@pytest.mark.parametrize("wound", [False, True])
def test_render_animation_keeps_each_duration_and_whole_periods(tmp_path, wound):
    model = create_cued_model(beat=12, frame_ms=200, frame_durations_ms=(50, 150, 400))
    channels = get_dominant_channels(
        decode_frames(render(model, tmp_path / "a.gif", wound=wound, scale=1), "RGB")
    )
    assert channels == ([0] + [1] * 3 + [2] * 8) * (10 if wound else 7)


@pytest.mark.parametrize(
    "create_model", [create_flood_model, create_cued_model, lambda: create_cued_model(12, frame_ms=900)]
)
def test_render_fits_shortest_video(tmp_path, create_model):
    path = render(create_model(), tmp_path / "a.gif", seconds=1, fps=5, scale=1, loop=True)
    assert len(decode_frames(path, frame_ms=200)) == 5


def test_render_is_deterministic_for_a_seed(tmp_path):
    model = create_flood_model()
    first, again, other = (
        render(model, tmp_path / "a.gif", seed=seed, scale=1).read_bytes() for seed in (0, 0, 5)
    )
    assert first == again != other


def test_render_at_matches_rule_with_transparency(tmp_path):
    model = replace(create_flood_model(rate=0.3), fire_rate=0.8)
    actual = np.array(Image.open(render(model, tmp_path / "a.png", at=9, scale=1, seed=3)))
    alpha = rule.roll_out(model.weights, model.seeds(), [3], 9, fire_rate=0.8)[0, ..., rule.ALPHA].numpy()
    assert len(np.unique(actual[..., 3])) > 5
    np.testing.assert_allclose(actual[..., 3], alpha * 255, atol=0.51)


def test_render_keeps_decoder_resolution_and_composites_without_halo(tmp_path, monkeypatch):
    model = load_model("gallery/crewmate")
    alpha = np.random.default_rng(0).uniform(0.5, 1, (*np.multiply(model.grid_shape, model.detail.scale), 1))
    monkeypatch.setattr("nca_lab.video.script.draw", lambda *_: alpha * [1, 0.5, 0, 1])
    transparent = np.array(Image.open(render(model, tmp_path / "a.png", at=1)))
    assert np.abs(transparent - np.dstack([np.full_like(alpha, 255) * [1, 0.5, 0], alpha * 255])).max() <= 2
    on_blue = np.array(Image.open(render(model, tmp_path / "a.png", at=1, background="blue")))
    assert np.abs(on_blue - 255 * (alpha * [1, 0.5, 0] + (1 - alpha) * [0, 0, 1])).max() <= 1


@pytest.mark.parametrize("name", ["a.mp4", "a.webm"])
def test_render_video_has_requested_length_rate_frame_and_background(tmp_path, name):
    path = render(create_flood_model(), tmp_path / name, seconds=2, fps=30, frame="160x104", background="red")
    with av.open(path) as video:
        assert video.duration / av.time_base == pytest.approx(2, abs=0.002)
        frames = [frame.to_ndarray(format="rgb24") for frame in video.decode()]
    expected = np.full((104, 160, 3), (255, 0, 0))
    expected[12:92, 40:120] = 0
    assert (len(frames), np.abs(frames[-1] - expected).mean() < 3) == (60, True)


@pytest.mark.parametrize("shape", [(4, 60), (60, 4)])
def test_render_default_video_is_within_aspect_ratio_of_three(tmp_path, shape):
    with av.open(render(create_flood_model(shape=shape), tmp_path / "a.mp4", seconds=1, fps=5)) as video:
        short, long = sorted((video.streams.video[0].width, video.streams.video[0].height))
    assert 2.9 < long / short <= 3


@pytest.mark.parametrize("name", ["a.gif", "a.webp"])
def test_render_without_wound_or_background_only_grows_on_transparency(tmp_path, name):
    path = render(create_flood_model(), tmp_path / name, wound=False, background="none", scale=1)
    areas = np.count_nonzero(decode_frames(path, "RGBA")[..., 3], axis=(1, 2)).tolist()
    assert (areas, areas[0], areas[-1]) == (sorted(areas), 1, SIDE**2)


def test_render_texture_tile_is_rule_on_torus_of_frame_size(tmp_path):
    model = create_texture_model()
    actual = np.array(Image.open(render(model, tmp_path / "a.png", at=90, frame="37x18", seed=2)))
    state = rule.roll_out(model.weights, torch.zeros(1, 18, 37, 4), [2], 90, rule=model.rule)[0]
    assert (actual[..., 0].std() > 3, actual[..., 3].min()) == (True, 255)
    np.testing.assert_allclose(actual[..., :3], 255 * (state[..., :3] + 0.5).clamp(0, 1), atol=0.51)
    assert Image.open(render(model, tmp_path / "a.png", at=1, scale=2)).size == (512, 512)
    with pytest.raises(UserError, match="limit is 4,194,304"):
        render(model, tmp_path / "a.png", frame="4096x4096")


def test_texture_player_loop_ends_on_frames_that_precede_its_start():
    model = create_texture_model()
    player = TexturePlayer(model, make_engine(network=model.network, rule=model.rule), (0, 0, 16, 16), key=0)
    plain, looped = (
        np.array(list(player.play_video(40, 10, loop=loop, wound=False)), int) for loop in (False, True)
    )
    np.testing.assert_array_equal(looped[:28], plain[12:])
    assert np.abs(looped[-1] - plain[11]).max() <= 3 < np.abs(plain[-1] - plain[11]).max()


def test_render_texture_video_shows_wound(tmp_path):
    path = render(create_texture_model(), tmp_path / "a.gif", frame="32x16", seconds=2, fps=10)
    frames = decode_frames(path, "RGB", frame_ms=100).astype(int)
    assert frames.shape == (20, 16, 32, 3)
    assert np.abs(frames[5, 6:10, 14:18] - 128).max() <= 8 < np.abs(frames[4, 6:10, 14:18] - 128).max()


def test_render_returns_path_that_displays_itself(tmp_path):
    image = render(create_flood_model(), tmp_path / "a.png", at=1)
    video = render(create_flood_model(), tmp_path / "a.mp4", seconds=1, scale=2)
    assert (image, image.parent._repr_html_()) == (tmp_path / "a.png", None)
    assert image._repr_html_().startswith('<img src="data:image/png;base64,iVBOR')
    assert video._repr_html_().startswith('<video src="data:video/mp4;base64,')


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("a.avi", {}, "gif"),
        ("a.gif", {"scale": 0}, "scale"),
        ("a.gif", {"seed": -1}, "seed"),
        ("a.gif", {"at": 5}, "one frame"),
        ("a.png", {"at": -1}, "step"),
        ("a.png", {"seconds": 3}, "no duration"),
        ("a.png", {"loop": True}, "no duration"),
        ("a.gif", {"fps": 60}, "between 5 and 50"),
        ("a.mp4", {"fps": 0}, "between 5 and 60"),
        ("a.gif", {"seconds": float("nan")}, "seconds"),
        ("a.gif", {"background": "blurple"}, "not an opaque colour"),
        ("a.gif", {"background": "#00000080"}, "not an opaque colour"),
        ("a.mp4", {"background": "none"}, "cannot be transparent"),
        ("a.gif", {"frame": "1080p"}, "1280x720"),
        ("a.gif", {"frame": "99999x20"}, "width"),
        ("a.mp4", {"frame": "101x100"}, "Use 102x100"),
        ("a.gif", {"frame": "30x30", "scale": 2}, "needs a frame of 52x52"),
    ],
)
def test_render_rejects_invalid_options(tmp_path, name, options, message):
    with pytest.raises(UserError, match=message):
        render(create_flood_model(), tmp_path / name, **options)
    assert not list(tmp_path.iterdir())
