import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import jostle
from studies import RICH, ignore_notes

pytestmark = [ignore_notes, pytest.mark.usefixtures("pyplot")]


def legend_of(ax):
    return [text.get_text() for text in ax.get_legend().get_texts()]


def drawn(ax):
    """Rendering is where matplotlib fails or warns."""
    ax.figure.canvas.draw()
    return ax


def test_bands_surround_the_mean_of_each_cell(pyplot):
    result = jostle.exact(sweep={"beta": [0, 0.9]})
    ax = pyplot.subplots()[1]
    assert result.plot("v", ax=ax) is drawn(ax)
    assert legend_of(ax) == ["beta = 0", "beta = 0.9"]
    v = result["v"]
    assert_array_equal(ax.lines[1].get_ydata(), v.mean[1])
    assert ax.collections[1].get_paths()[0].vertices[:, 1].max() == (v.mean + v.std)[1].max()


def test_bands_use_quantiles_if_there_are_any():
    result = jostle.simulate(trajectories=500, quantiles=[0.9, 0.5, 0.1])
    ax = drawn(result.plot())
    assert_array_equal(ax.lines[0].get_ydata(), result["x"].quantiles[:, 1])
    assert ax.collections[0].get_paths()[0].vertices[:, 1].min() == result["x"].quantiles[:, 2].min()


def test_a_diverging_cell_does_not_flatten_the_others():
    ax = drawn(jostle.simulate(sweep={"lr": [0.05, 5]}, steps=1000, trajectories=10).plot())
    assert legend_of(ax) == ["lr = 0.05", "lr = 5 (10 diverged)"]
    assert 5 < ax.get_ylim()[1] < 6


def test_a_stop_gives_survival_curves():
    result = jostle.simulate(**RICH)
    assert_array_equal(drawn(result.plot()).lines[5].get_ydata(), result.count[1, 2] / 700)
    assert drawn(result.plot_survival(log=True)).get_yscale() == "log"


def test_a_density_says_how_much_it_leaves_out():
    result = jostle.simulate(x0=0, histogram={"x": (0, 5, 20)}, trajectories=4000)
    ax = drawn(result.plot())
    inside = 1 - result.histograms["x"].below[-1] / 4000
    x, y = ax.lines[0].get_data()
    assert_allclose((np.diff(x) * y[1:]).sum(), inside)
    assert legend_of(ax) == [f"{1 - inside:.1%} outside the bins"]


def test_a_heat_map_sorts_its_axes_and_marks_diverged_cells():
    sweep = {"lr": np.geomspace(4, 0.04, 5), "beta": [0.9, 0, 0.5]}
    result = jostle.simulate(sweep=sweep, steps=2000, record_every=1000, trajectories=50)
    ax = drawn(result.plot_heatmap("x", statistic="var", step=2000))
    colours = ax.collections[0].get_array()
    assert colours[2, 0] == result["x"].var[4, 0, -1]
    assert colours.mask[result.diverged[::-1, [1, 2, 0]].T > 0].all()
    assert len(ax.collections[1].get_paths()) == np.count_nonzero(result.diverged) > 0
    assert (ax.get_xlabel(), ax.get_xscale(), legend_of(ax)[0]) == ("lr", "log", "diverged")
    assert [label.get_text() for label in ax.get_yticklabels()] == ["0", "0.5", "0.9"]


def test_a_runaway_value_does_not_use_up_the_scale():
    result = jostle.exact(sweep={"lr": [0.1, 0.2], "beta": [0, 0.5]})
    assert drawn(result.plot_heatmap([[1, 2], [3, 1e90]])).collections[0].get_clim() == (1, 3)
    ax = drawn(jostle.exact(sweep={"lr": [0.1, 0.2, 0.3]}).plot_sweep([1, 2, 1e90]))
    assert (ax.get_ylim()[1] < 3, ax.get_ylabel()) == (True, "some run off the frame")


def test_a_heat_map_of_nothing_but_divergence_is_drawn():
    result = jostle.simulate(sweep={"lr": [5, 6], "beta": [0, 0.5]}, steps=1000, trajectories=2)
    assert legend_of(drawn(result.plot_heatmap())) == ["diverged"]


def test_censored_stopping_times_are_marked_as_lower_bounds():
    grid = jostle.simulate(**RICH)
    assert len(drawn(grid.plot("stop_time")).lines[0].get_xdata()) == grid.passage.is_lower_bound.sum() > 0
    line = jostle.simulate(**RICH | {"sweep": {"lr": np.linspace(0.01, 0.1, 9)}})
    ax = drawn(line.plot())
    assert_array_equal(ax.lines[0].get_ydata(), line.passage.restricted_mean)
    assert legend_of(ax) == ["lower bound"]


def test_paths_share_the_colour_of_their_cell():
    paths = jostle.replay(range(3), sweep={"beta": [0, 0.9]})
    lines = drawn(paths.plot("v")).lines
    assert_array_equal([line.get_ydata() for line in lines], paths["v"].reshape(6, -1))
    assert lines[0].get_color() == lines[2].get_color() != lines[3].get_color()


@pytest.mark.parametrize(
    ("method", "arguments", "message"),
    [
        ("plot_survival", {}, "needs a study with a stop"),
        ("plot_density", {}, "needs a study with a histogram"),
        ("plot_heatmap", {}, "two axes"),
        ("plot_autocorrelation", {}, "needs a study with correlate"),
        ("plot", {"name": "y"}, "there is x, v"),
        ("plot_bands", {"band": "quantiles"}, "two or more levels"),
        ("plot_sweep", {"step": 12}, "the nearest is 10"),
        ("plot_sweep", {"name": np.ones(3)}, r"the sweep has \(2,\)"),
    ],
)
def test_a_plot_that_cannot_be_made_says_why_and_opens_no_figure(pyplot, method, arguments, message):
    with pytest.raises(ValueError, match=message):
        getattr(jostle.exact(sweep={"lr": [0.1, 0.2]}, record_every=10), method)(**arguments)
    assert not pyplot.get_fignums()


def test_a_long_sweep_with_quantiles_shows_the_median():
    sweep = {"lr": np.geomspace(0.01, 0.3, 12)}
    result = jostle.simulate(distribution="stable", alpha=0.8, quantiles=[0.05, 0.5], sweep=sweep, trajectories=100)
    assert result.plot("x").lines[0].get_ydata().tolist() == result["x"].quantiles[:, -1, 1].tolist()


def test_a_cell_that_runs_away_leaves_the_picture():
    result = jostle.simulate(sweep={"lr": [0.01, 0.1, 2.5]}, steps=200, trajectories=100)
    assert not result.diverged.any()
    assert max(map(abs, result.plot("x").get_ylim())) < 10


def test_several_results_share_an_axis_and_a_true_legend(pyplot):
    ax = pyplot.subplots()[1]
    jostle.exact(x0=50).plot("x", ax=ax, label="far", c="red", ls="--")
    jostle.exact(x0=1, sweep={"beta": [0, 0.5]}).plot("x", ax=ax, label="near")
    assert legend_of(drawn(ax)) == ["far", "near, beta = 0", "near, beta = 0.5"]
    assert (ax.lines[0].get_color(), ax.lines[0].get_linestyle()) == ("red", "--")
    assert tuple(ax.collections[0].get_facecolor()[0][:3]) == (1, 0, 0)
    assert ax.get_ylim()[1] > 50


def test_error_bars_are_the_same_in_both_renderings_and_say_what_they_are(tmp_path):
    result = jostle.simulate(sweep={"lr": np.linspace(0.01, 0.1, 9)}, observe="x", trajectories=100)
    ax = drawn(result.plot())
    lengths = [np.ptp(bar[:, 1]) for bar in ax.collections[0].get_segments()]
    assert_allclose(lengths, 4 * result["x"].sem[:, -1])
    result.save(tmp_path / "run.svg")
    assert ax.get_ylabel() == "x (at step 50: mean ± 2 s.e.)"
    assert ">at step 50: mean ± 2 s.e.<" in (tmp_path / "run.svg").read_text()


def test_a_scaling_law_gets_logarithmic_axes_unless_told_otherwise():
    result = jostle.exact(observe="1/(1+t)", steps=1000, record="1:1000:20:log")
    ax = drawn(result.plot())
    assert (ax.get_xscale(), ax.get_yscale(), ax.lines[0].get_xdata()[0]) == ("log", "log", 1)
    ax = drawn(result.plot(log=False, log_x=False))
    assert (ax.get_xscale(), ax.get_yscale(), ax.lines[0].get_xdata()[0]) == ("linear", "linear", 0)


def test_densities_of_two_quantities_and_autocorrelations_show_their_arrays():
    result = jostle.simulate(density={"x": (-4, 6, 5), "v": (-30, 30, 3)}, correlate={"v": 9}, trajectories=100)
    mesh = drawn(result.plot(cmap="magma")).collections[0]
    assert_allclose(mesh.get_array(), result.densities["x,v"].density.T)
    assert mesh.get_cmap().name == "magma"
    assert_array_equal(drawn(result.plot("v")).lines[0].get_ydata(), result.correlations["v"].autocorrelation)


def test_a_name_is_not_read_as_mathematics():
    assert "$" in drawn(jostle.exact(observe={"$\\nonsense$": "x"}).plot()).get_ylabel()


def test_an_overlay_says_which_band_is_which():
    ax = jostle.simulate(trajectories=99, quantiles=[0.1, 0.5, 0.9]).plot("x", label="a")
    jostle.simulate(trajectories=99).plot("x", band="sem", label="b", ax=ax)
    assert ax.get_ylabel() == "a: x (median, and 10% to 90%)\nb: x (mean ± 1 s.e.)"


def test_paths_keep_the_names_of_their_cells_beside_a_label():
    paths = jostle.replay(range(5), sweep={"beta": [0, 0.9]})
    assert legend_of(paths.plot(label="sgd")) == ["sgd, beta = 0", "sgd, beta = 0.9"]
    assert legend_of(paths.plot(label="sgd", color="red")) == ["sgd"]


def test_colours_can_start_at_zero():
    result = jostle.exact(sweep={"lr": [0.01, 0.1], "beta": [0, 0.9]})
    assert drawn(result.plot_heatmap(10.0 ** np.array([[1, 3], [5, 6]]), vmin=0)).collections[0].get_clim()[0] == 0
