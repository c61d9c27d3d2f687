import math
from dataclasses import replace

import numpy as np
import pytest
import tiekit as tk
from hypothesis import given
from hypothesis import strategies as st
from matplotlib.figure import Figure


def test_errors_against_the_forty_state_chain():
    density = 2 / 1600 / (1 + 2 / 1600)
    reference = np.array([1599 * density, math.comb(1600, 3) * density**3])
    table = tk.ContactModel(1600, 10, 1, 5, 100).reference_error()
    assert table["reference"].tolist() == pytest.approx(reference)
    due = reference / [1.986636364, 1.546005256] - 1
    assert table["relative_error"].tolist() == pytest.approx(due, rel=1e-6)


@given(
    st.integers(3, 10**7),
    st.floats(0, 1),
    st.floats(0.01, 100),
    st.floats(1e-4, 0.9),
    st.sampled_from(["any", "other"]),
)
def test_the_needed_rate_is_the_last_that_reaches_the_tolerance(
    n, spread, f, tolerance, destination
):
    model = tk.ContactModel(n, None, f, 5, 1, 1 + round(n**spread), destination)
    for name, rate in model.migration_needed(tolerance).drop("both").items():
        rates = [rate, 2 * rate + 1e-3, 10 * rate + 1, 1e3 * rate + 100]
        errors = [replace(model, migration=m).reference_error().loc[name].iloc[-1] for m in rates]
        assert np.abs(errors).max() <= tolerance * (1 + 1e-9)
        assert rate == 0 or abs(errors[0]) == pytest.approx(tolerance, rel=1e-6)


def test_some_models_need_no_migration_and_for_some_none_is_enough():
    assert not tk.ContactModel(30, foci=1).migration_needed().any()
    assert not tk.ContactModel(30, 5, formation=0).migration_needed().any()
    assert tk.ContactModel(100, 10, 1e30, 1).migration_needed()["mean_degree"] > 1
    # Two or three foci at random make a mixture of Bernoulli graphs.
    assert tk.ContactModel(50, 20).migration_needed(0.01)["both"] == math.inf
    with pytest.raises(tk.InputError, match="for 5%"):
        tk.ContactModel(30, 5).migration_needed(5)


def test_the_plot_shows_the_needed_rates():
    ax = tk.ContactModel(1600, 10, destination="other").plot_adequacy(0.1, Figure().subplots())
    for line, name in zip(ax.lines, ["triangles", "mean_degree"], strict=False):
        n, rate = line.get_xydata()[5]
        assert rate == pytest.approx(
            tk.ContactModel(n, 10, destination="other").migration_needed(0.1)[name]
        )
    assert ax.lines[2].get_xydata().tolist() == [[1600, 100]]
