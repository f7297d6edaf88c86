import sys
from concurrent.futures import ThreadPoolExecutor
from fractions import Fraction

import numpy as np
import pytest

import mairl
from benchmarks import games
from mairl import InputError, catalog
from mairl.plots.responses import Side, _where_best

Figure = pytest.importorskip("matplotlib.figure").Figure


def drawn(*subject, **options):
    return mairl.plot(*subject, axes=Figure().add_subplot(), **options)


def texts(axes):
    return [text.get_text() for text in axes.texts]


def labelled(axes, start):
    handles, labels = axes.get_legend_handles_labels()
    return next(handle for handle, label in zip(handles, labels) if label.startswith(start))


def test_state_graph():
    assert sorted(texts(drawn(catalog.grudge()))) == sorted(
        ["trust (start)", "feud", "1", "1/4", "3/4"]
        + [f"{player}: {move}" for player in ("row", "col") for move in ("cooperate", "defect")]
    )
    assert "12 of 500 states" in drawn(games.standard(500).game()).get_title()
    assert "yield, dare: 1/3" in texts(drawn(catalog.chicken(), kind="states"))


@pytest.mark.parametrize(
    ("name", "options", "corners"),
    [
        ("grudge", {"unknown": ["patience", "temptation"]}, ["(0, 3)", "(1, 11)"]),
        ("grim-trigger", {"unknown": ["temptation", "punishment"]}, ["(30, 0)"]),
        (
            "grim-trigger",
            {"unknown": ["temptation", "punishment"], "bound": 8},
            ["(−8, 0)", "(8, 0)", "(8, 22/9)", "(−8, 38/9)"],
        ),
        ("battle-of-the-sexes", {"unknown": ["p", "q"]}, ["(0, 0)", "(2/3, 1/3)", "(1, 1)"]),
        ("battle-of-the-sexes", {}, ["(0, 0)", "(2/3, 1/3)", "(1, 1)"]),
        ("prisoners-dilemma", {}, ["(0, 0)"]),
        ("matching-pennies", {"player": "matcher"}, ["(1/2, 0)"]),
        ("entry", {"unknown": ["cost", "monopoly"]}, []),
        ("tit-for-tat", {"unknown": ["temptation", "sucker"], "bound": 1}, []),
    ],
)
def test_exact_corners(name, options, corners):
    assert sorted(texts(drawn(catalog.get(name), **options))) == sorted(corners)


def test_the_shading_is_where_certify_says_yes():
    over = {"patience": (0, 1), "temptation": (0, 12)}
    axes = drawn(catalog.grudge(), unknown=list(over), over=over)
    (region,) = axes.collections[-1].get_paths()
    for patience in (0.1, 0.5, 0.9):
        for temptation in (1, 4, 6, 10):
            holds = mairl.certify(*catalog.grudge(patience=patience, temptation=temptation)).is_nash
            assert region.contains_point((patience, temptation)) == holds


def test_the_triangle():
    assert "(1/3, 1/3, 1/3)" in texts(drawn(catalog.rock_paper_scissors()))


@pytest.mark.parametrize("width", [2, 3])
def test_the_regions_of_many_actions_agree_with_brute_force(width):
    """Small payoffs give ties, and the sliver is lost in floats."""
    payoffs = np.random.default_rng(width).integers(-4, 5, (150, width)) + Fraction(0)
    payoffs = np.concatenate([payoffs, payoffs + Fraction(1, 10**30) * np.eye(width, dtype=int)[0]])
    regions = _where_best(Side("row", [], payoffs.tolist(), None))
    corners = {point for region in regions.values() for point in region}
    for point in corners:
        worths = payoffs @ point
        listed = {action for action, region in regions.items() if point in region}
        assert listed <= set(np.flatnonzero(worths == worths.max()))
    for point in np.random.default_rng(0).integers(0, 4, (40, width)).tolist():
        worths = payoffs @ point
        assert not any(point) or set(np.flatnonzero(worths == worths.max())) <= set(regions)


def test_the_legend_stays_short_when_every_action_is_best_somewhere():
    """Action k is best where the chance is nearest to k/50, so neighbours tie halfway."""
    payoffs = [[k * (100 - k), -k * k] for k in range(50)]
    axes = drawn(mairl.normal_form(payoffs, np.zeros((50, 2))))
    assert len(axes.get_legend().texts) == 8 and labelled(axes, "44 others")
    kinks = labelled(axes, "the best").get_xdata()[1:-1]
    assert np.allclose(kinks, (np.arange(49) + 0.5) / 50)


def test_the_gap_curve_gets_more_points_only_where_it_bends():
    """With stags hunted at chance p, hares gain p(3 - 4p) and stags (1 - p)(4p - 3)."""
    p, gap = labelled(drawn(catalog.stag_hunt(), unknown="p"), "gap").get_data()
    fine = np.linspace(0, 1, 999)
    truth = np.maximum(fine * (3 - 4 * fine), (1 - fine) * (4 * fine - 3))
    assert abs(np.interp(fine, p, gap) - truth).max() < 0.001
    assert len(labelled(drawn(catalog.matching_pennies(), unknown="q"), "gap").get_xdata()) < 35


def test_the_gap_curve():
    with ThreadPoolExecutor(2) as executor:
        axes = drawn(catalog.matching_pennies(), unknown="q", executor=executor)
    chance, gap = labelled(axes, "gap").get_data()
    assert np.allclose(gap, abs(2 * chance - 1)) and (chance[0], chance[-1]) == (0, 1)
    assert labelled(drawn(catalog.grudge(), unknown="patience"), "an equilibrium: [4/7, 1)")
    arrays = games.standard(40)
    axes = drawn(mairl.Problem(*arrays.problem()), unknown="discount")
    assert labelled(axes, "this game").get_ydata()[0] == pytest.approx(
        mairl.nash_gap(*arrays.problem()), 1e-4
    )


def test_progress(cli, tmp_path):
    game, policy, _ = catalog.grudge()
    run = mairl.adaptive_sampling(mairl.Simulator(game, policy), epsilon=2, delta=0.1)
    assert labelled(drawn(run), "adaptive").get_xydata()[-1].tolist() == [run.samples, run.epsilon]
    run.save(tmp_path / "run.json")
    assert cli("plot", tmp_path / "run.json", "-o", tmp_path / "a.pdf").code == 0
    assert (tmp_path / "a.pdf").read_bytes().startswith(b"%PDF")


def test_a_listed_grid_is_known_in_a_file():
    problem = mairl.loads(mairl.dumps(catalog.get("hu-wellman-2")))
    world = catalog.grids.WORLDS["hu-wellman-2"]
    assert texts(drawn(problem)) == texts(drawn(world, problem.policy))


@pytest.mark.filterwarnings("ignore:Glyph")
@pytest.mark.parametrize("words", [[], ["--state", "a_b & <c>"], ["--unknown", "γ", "t_1"]])
def test_awkward_names(cli, awkward, tmp_path, words):
    mairl.save(awkward, tmp_path / "game.json")
    assert cli("plot", tmp_path / "game.json", "-o", tmp_path / "a.svg", *words).code == 0
    from xml.etree import ElementTree

    assert ElementTree.parse(tmp_path / "a.svg").getroot().tag.endswith("svg")


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["-o", "a.doc"], "must end in"),
        (["--kind", "gap"], "needs one parameter"),
        (["--kind", "paths"], "not as paths"),
        (["--bound", "1"], "`bound` has no meaning"),
        (["--state", "fued"], "did you mean 'feud'"),
        (["--unknown", "patience", "--over", "patience=2"], "NAME=LOW:HIGH"),
        (["--unknown", "patience", "--over", "patience=1:0"], "low below high"),
        (["--unknown", "patience", "--over", "patience=2:3"], "below 1"),
        (["--unknown", "patience", "temptation", "--bound", "9"], "linearly"),
    ],
)
def test_bad_input(cli, grudge_file, tmp_path, words, message):
    done = cli("plot", grudge_file, "-o", tmp_path / "a.png", *words)
    assert done.code == 2 and message in done.err and not list(tmp_path.iterdir())


def test_without_matplotlib(monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib.figure", None)
    with pytest.raises(InputError, match='the extra "plot"'):
        mairl.plot(catalog.grudge())


def test_game_policy_and_reward_in_the_usual_order():
    assert "(2/3, 1/3)" in texts(drawn(*catalog.battle_of_the_sexes()))


@pytest.mark.parametrize("unit", ["1", "1e-20", "1e20"])
def test_the_gap_from_the_start_is_drawn_in_any_units(unit):
    game, policy, reward = catalog.tit_for_tat()
    axes = drawn(game, policy, reward * Fraction(unit), unknown="discount")
    assert labelled(axes, "gap from the start").get_ydata()[0] == pytest.approx(
        2 * float(unit), rel=1e-5, abs=0
    )


@pytest.mark.parametrize(("unit", "size"), [("1e400", "large"), ("1e-200", "small")])
@pytest.mark.parametrize("options", [{"unknown": "discount"}, {"player": "row"}])
def test_numbers_that_floats_cannot_draw(unit, size, options):
    game, policy, reward = catalog.grudge()
    with pytest.raises(InputError, match=f"too {size} to draw"):
        drawn(game, policy, reward * Fraction(unit), **options)


def test_a_name_with_a_leading_underscore_stays_in_the_legend():
    actions = {"_me": ["a", "b", "c"], "you": ["a", "b", "c"]}
    axes = drawn(mairl.normal_form(np.eye(3), np.eye(3), actions=actions))
    assert sum("_me plays" in each.get_text() for each in axes.get_legend().texts) == 3


def test_a_point_beyond_floats_outside_the_window():
    options = {"unknown": ["patience", "temptation"], "over": {"temptation": (0, 9)}}
    with pytest.raises(InputError, match="too large to draw"):
        drawn(catalog.grudge(temptation="1e400"), **options)
