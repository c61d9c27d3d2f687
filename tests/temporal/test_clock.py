"""A fitted timecov sees the same times in other panels and starts."""

import pandas as pd
import pytest
import tiekit as tk
from pandas.testing import assert_frame_equal

FORMULA = "edges + memory + timecov"
DAYS = [0, 10, 20, 30]
RUN = {"seed": 1, "threads": 1}


@pytest.fixture(scope="module")
def waves():
    start = tk.Network([], 20)
    return list(tk.simulate_dynamic(start, FORMULA, [-2, 1, 0.3], 4, **RUN).panel())[1:]


@pytest.fixture(scope="module", params=["numbers", "dates"])
def panel(waves, request):
    dates = pd.Timestamp("2020-01-01") + pd.to_timedelta(DAYS, unit="D")
    return tk.Panel(waves, times=DAYS if request.param == "numbers" else dates)


def test_every_form_of_the_last_wave_gives_the_same_future(panel):
    fit = tk.tergm(panel, FORMULA, **RUN)
    expected = fit.simulate(5, 2, **RUN)
    for start in (panel[-1], panel[-1:], panel[-2:]):
        future = fit.simulate(5, 2, start, **RUN)
        assert future.times.tolist() == [30, 40, 50]
        assert_frame_equal(future.statistics, expected.statistics)
    assert fit.simulate(1, 1, panel[1], **RUN).times.tolist() == [10, 20]
    assert fit.simulate(1, 1, tk.Network([], 20), **RUN).times.tolist() == [30, 40]


def test_held_out_waves_score_the_same_in_a_panel_that_starts_later(panel):
    fit = tk.tergm(panel[:3], FORMULA, **RUN)
    whole, tail = (fit.gof("formed", 20, panel=x, waves=[4], **RUN) for x in (panel, panel[2:]))
    brier = [x.scores.loc[("ties", "model"), "brier"] for x in (whole, tail)]
    assert brier[0] == pytest.approx(brier[1], abs=1e-12)


def test_a_panel_on_another_clock_is_refused(panel, waves):
    fit = tk.tergm(panel[:3], FORMULA, **RUN)
    with pytest.raises(tk.InputError, match="timecov was fitted"):
        fit.gof(panel=tk.Panel(waves[2:]), **RUN)
