"""Numbers, spelt for people."""

import pytest

from mdpsym.render.text import number


@pytest.mark.parametrize(
    ("value", "digits", "text"),
    [(99.6, 2, "100"), (99.4, 2, "99"), (-1234.5, 3, "−1,234"), (2.5e-7, 3, "2.5e−7")],
)
def test_a_number_that_rounds_up_keeps_its_plain_form(value, digits, text):
    assert number(value, digits) == text
