"""Step 4: the network graph."""

import json

import pytest
from pytest import approx

from course.checks import check, check_number, check_returned

COLOURS = {"positive": "lime", "negative": "crimson"}


@pytest.fixture
def style(javascript):
    """`style("edgeWidth", [1], [2])` calls that function once with each list of arguments."""

    def style(name, *calls):
        expression = f"{json.dumps(calls)}.map((call) => RacerGraphStyle.{name}(...call))"
        answers = javascript(["racer/draw/graph-style.js"], expression)
        check(
            "NaN" not in str(answers), "you get NaN, not a number: look for a misspelt name or a wrong index"
        )
        return answers

    return style


def test_layout(style):
    (columns,) = style("layout", [[4, 1, 2], 300, 200])
    check_returned(columns)
    check(all(isinstance(column, list) for column in columns), "return an array of nodes for each layer")
    assert [len(column) for column in columns] == [4, 1, 2], "a column has as many nodes as its layer's size"
    nodes = [node for column in columns for node in column]
    check(all(isinstance(node, dict) and node.keys() >= {"x", "y"} for node in nodes), "a node is { x, y }")
    xs, ys = [node["x"] for node in nodes], [node["y"] for node in nodes]
    assert xs == approx([0, 0, 0, 0, 150, 300, 300]), "x goes from 0 to `width`: 3 columns have 2 gaps"
    assert ys == approx([25, 75, 125, 175, 100, 50, 150]), "y is the middle of each node's slot of `height`"


def test_edge_colour(style):
    *colours, zero = style("edgeColour", [0.3, COLOURS], [-0.3, COLOURS], [0, COLOURS])
    check_returned(colours[0] or colours[1])
    assert set(colours) == {"lime", "crimson"}, "return colours.positive or colours.negative, with no quotes"
    assert colours == ["lime", "crimson"], "colours.negative is for a weight below zero"
    assert zero == "lime", "zero counts as positive"


def test_edge_width(style):
    none, half, negative, heavy, huge = style("edgeWidth", [0], [1.5], [-1.5], [3], [50])
    check_number(none)
    assert none == approx(0.4), "a weight of 0 is THINNEST"
    assert heavy == approx(4), "a weight of HEAVY is THICKEST, which is THICKEST − THINNEST more"
    assert half == approx(2.2), "half of HEAVY is half way from THINNEST to THICKEST"
    assert negative == half, "the sign plays no part: use Math.abs"
    assert huge == approx(4), "no edge is thicker than THICKEST"


def test_node_fill(style):
    lit, dim, over = style("nodeFill", [0.75, COLOURS], [-0.25, COLOURS], [-2, COLOURS])
    check_returned(lit)
    check(
        isinstance(lit, dict) and lit.keys() >= {"colour", "opacity"}, "return { colour, opacity }, spelt so"
    )
    assert [lit["colour"], dim["colour"]] == ["lime", "crimson"], (
        "the colour is that of the activation's sign"
    )
    assert lit["opacity"] == 0.75, "the opacity is the activation's size"
    assert dim["opacity"] == 0.25, "an opacity is never negative: use Math.abs"
    assert over["opacity"] == 1, "an opacity is never over 1: take the size first, and then Math.min"
