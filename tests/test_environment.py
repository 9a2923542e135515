"""Settings from the environment."""

import pytest

from opspec.environment import integer_setting


@pytest.mark.parametrize(("text", "wanted"), [("12", 12), ("0", 0), ("", 7), ("-1", 7), ("many", 7), ("2²", 7)])
def test_a_setting_is_a_whole_number_or_counts_as_unset(monkeypatch, text, wanted):
    monkeypatch.setenv("OPSPEC_THREADS", text)
    assert integer_setting("OPSPEC_THREADS", 7) == wanted
