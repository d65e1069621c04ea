"""The fixtures of the browser tests."""

import pytest


@pytest.fixture
def pages_checked_at_teardown():
    """A fixture that is set up after `open_page`, and so is finalized before it."""
    pages = []
    yield pages
    assert [page.is_closed() for page in pages] == [True]


def test_page_is_closed_before_its_site_is_removed(open_page, pages_checked_at_teardown):
    pages_checked_at_teardown.append(open_page("404.html"))
