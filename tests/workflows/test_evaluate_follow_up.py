"""How `evaluate` reads a table's follow-up."""

from pathlib import Path

import pytest

import pgsgate
from pgsgate.core.errors import InputError


@pytest.mark.parametrize(
    ("rows", "options", "cause"),
    [
        ("50,49,0,,1", {}, "line 4.*Exit is before entry"),
        ("50,55,3,,1", {}, "line 4.*how follow-up ended"),
        ("50,55,0,,0.2", {"weight": "w"}, "line 4.*under 1"),
        ("50,55,0,,1", {"years": 30}, "followed for 30 years"),
        ("50,55,0,0.1,1", {"risk": "r"}, "Give --years"),
    ],
)
def test_bad_follow_up_is_refused_with_its_cause(rows, options, cause):
    Path("t.csv").write_text(f"s,a,b,e,r,w\n1,50,60,0,.1,1\n2,50,52,1,.2,1\n3,{rows}\n")
    with pytest.raises(InputError, match=cause):
        pgsgate.evaluate("t.csv", score="s", outcome="e", entry="a", exit="b", **options)


def test_an_ambiguous_date_is_refused_unless_its_order_is_stated():
    rows = ["1,1950-01-01,01/02/2010,01/02/2014,0", "2,1950-01-01,01/02/2010,01/08/2011,1"]
    Path("t.csv").write_text("\n".join(["s,born,a,b,e", *rows]))
    options = {"score": "s", "outcome": "e", "entry": "a", "exit": "b", "birth": "born"}
    with pytest.raises(InputError, match="day first or the month first"):
        pgsgate.evaluate("t.csv", **options)
    found = pgsgate.evaluate("t.csv", date_order="dmy", years=1.4, **options).prospective
    assert (found.median_follow_up, found.overall.level.cases) == (4, 0)
