import numpy as np
import pytest
import tiekit as tk
from scipy import stats

GRADE = "edges + nodematch('grade')"


@pytest.fixture(scope="module")
def net():
    return tk.datasets.load("school").subnetwork(range(1, 81))


def bernoulli(tied):
    return stats.bernoulli.logpmf(tied, tied.mean()).sum()


def test_the_likelihood_ratio_has_its_closed_form_whatever_the_node_order(net):
    tails, heads = np.triu_indices(net.n, 1)
    tied, grade = net.to_matrix().to_numpy()[tails, heads], net.nodes["grade"].to_numpy()
    same = grade[tails] == grade[heads]
    lr = 2 * (bernoulli(tied[same]) + bernoulli(tied[~same]) - bernoulli(tied))
    result = tk.compare(tk.ergm(net, "edges"), tk.ergm(net.subnetwork(net.ids[::-1]), GRADE))
    row = result.loc["Model 2"]
    assert (row["against"], row["lr_df"]) == ("Model 1", 1)
    assert row[["lr", "p_value"]].tolist() == pytest.approx([lr, stats.chi2.sf(lr, 1)], 1e-6, 0)
    assert result["aic"].diff().iloc[1] == pytest.approx(2 - lr)
    assert "AIC prefers Model 2" in str(result)
    assert len(result.plot().get_yticklabels()) == 2


def test_only_nested_fits_are_tested(net):
    large = tk.ergm(net, "edges + nodemix('sex')")
    given = tk.ergm(net, "edges + offset(nodematch('grade'))", offset_coef=[1])
    renamed = net.with_attributes(net.nodes["sex"].rename("grade"))
    for small, big in [
        (given, large),
        (tk.ergm(renamed, GRADE), tk.ergm(net, f"{GRADE} + nodematch('club')")),
    ]:
        assert tk.compare(small, big)["lr"].isna().all()
    assert tk.compare(given, tk.ergm(net, GRADE))["lr_df"].iloc[1] == 1
    match = tk.ergm(net, "edges + nodematch('sex')")
    assert tk.compare(match, large, nested=True)["lr_df"].iloc[1] == 1


def test_incomparable_fits_are_refused(net):
    fit, nodes = tk.ergm(net, GRADE), net.nodes.reset_index()
    for other, message in [
        (tk.ergm(net.with_ties(net.ties[1:]), GRADE), "different data"),
        (tk.ergm(tk.Network(net.edges, nodes, missing=[(1, 80)]), GRADE), "different data"),
        (tk.ergm(tk.Network(net.edges, nodes, impossible=[(1, 80)]), GRADE), "sample spaces"),
        (tk.ergm(net, GRADE, constraints="bd(maxout=20)", seed=1), "sample spaces"),
        (
            tk.ergm(net, f"{GRADE} + gwesp(0.25, fixed=TRUE)", method="mple"),
            "no maximum likelihood",
        ),
    ]:
        with pytest.raises(tk.InputError, match=message):
            tk.compare(fit, other)
