import json
import re
import shutil
import subprocess
from fractions import Fraction
from html.parser import HTMLParser

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import mairl
from benchmarks import games
from mairl import InputError, catalog, explain, feasible_set
from mairl.feasible import priors
from mairl.teaching import grade, proofs, stored, views
from mairl.teaching.documents import Equations, Table
from mairl.teaching.formats import fragment
from mairl.teaching.notation import Notation
from proofs_checks import strategies as cases
from verify.expressions import Expression


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.text = set(), ""
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags |= {tag, *(name for name, _ in attributes if name in ("src", "href"))}

    def handle_data(self, data):
        self.text += data


def lines_of(explanation):
    blocks = (block for block in explanation.blocks if isinstance(block, Equations))
    return [Notation().math(line) for block in blocks for line in block.lines]


def test_the_working_of_the_grudge():
    text = explain(catalog.grudge(temptation=9)).text
    for line in (
        "V(feud) = 1 + 9/10 * (1/4 * V(trust) + 3/4 * V(feud))",
        "V(feud) = 310/13",
        "Q(trust, defect) = 9 + 9/10 * V(feud) = 396/13,   gain = 6/13",
        "No: the policy is not a Nash equilibrium.",
        "row gains 60/49 by playing defect in state trust.",
    ):
        assert line in text
    assert "from the start, yet not a perfect one" in " ".join(
        explain(catalog.tit_for_tat()).text.split()
    )


@settings(max_examples=30)
@given(st.data(), st.sampled_from(["nash", "correlated", "coarse"]))
def test_every_printed_equation_is_true(data, concept):
    options = {"terminal": True, "unavailable": True, "max_players": 2, "discount": Fraction(1, 2)}
    problem = data.draw(cases.problems(joint=concept != "nash", **options))
    game, verdict = problem.game, mairl.certify(*problem, concept=concept)
    player, checked = None, 0
    for line in explain(problem, concept=concept).text.splitlines():
        if heading := re.fullmatch(r"For (p\d):|Step 3: the best that (p\d) can do", line):
            player = game.players.index(heading[1] or heading[2])
            known = {"V": verdict.values[player]}
            best = verdict._case.certifier.deviations[player].best_response(problem.reward[player])
            known["W"] = best[1]
        elif re.match(r"    [VQW]\b.* = ", line) and "..." not in line:
            values = {f"{k}{s}": v[s] for k, v in known.items() for s in range(game.n_states)}
            plain = re.sub(r"([VW])(?:\(s(\d)\))?", lambda m: m[1] + (m[2] or "0"), line)
            sides = plain.partition(",   gain")[0].split(" = ")[line.startswith("    Q") :]
            assert len({Expression.of(side).evaluate(values) for side in sides}) == 1, line
            checked += 1
    assert checked


def test_symbolic_working():
    explanation = explain(catalog.grudge(), unknown="patience")
    assert "V(trust) = 3/(1 - patience)" in lines_of(explanation)
    assert "exactly when patience in [4/7, 1)" in explanation.text
    assert (
        r"[\frac{\sqrt{5} - 1}{2}, 1)"
        in explain(catalog.limited_punishment(), unknown="patience").latex
    )
    assert "whole plans" in explain(catalog.tit_for_tat(), unknown="patience", from_start=True).text


@pytest.mark.parametrize("states", [40, 400])
def test_large_games_are_summarised(states):
    arrays = games.standard(states)
    text = explain(*arrays.problem()).text
    assert len(text.splitlines()) < 60 and "This is a summary" in " ".join(text.split())
    assert f"{mairl.nash_gap(*arrays.problem()):.4g}"[:-1] in text


def questions():
    grudge = catalog.grudge()
    boxed = feasible_set(grudge, bound=1, prior=priors.state_only())
    parametric = feasible_set(catalog.grim_trigger(), unknown=["temptation", "punishment"], bound=9)
    entry = ("row", "trust", ("defect", "cooperate"))
    tied = feasible_set(grudge, unknown="temptation")
    return [
        (tied.maximize("temptation"), 1),
        (tied.maximize(entry), 1),
        (tied.maximize(("row", "trust", ("cooperate", "cooperate"))), 1),
        (parametric.minimize({"temptation": -1, "punishment": -5}), -1),
        (boxed.maximize({entry: 1, ("row", "feud", ("defect", "defect")): -2}), 1),
        (boxed.max_margin(), 1),
        (boxed.max_margin(total=True), 1),
        (feasible_set(catalog.tit_for_tat(), unknown="temptation").least_slack(), -1),
        (feasible_set(grudge).nearest(catalog.grudge(temptation=9).reward, norm=1), -1),
    ]


def test_the_lines_of_a_proof_add_up_to_its_bound():
    for best, side in questions():
        facts = proofs.facts(best.system, best.multipliers)
        point = best.point.tolist()
        assert all(fact.weight > 0 or fact.is_equation for fact in facts)
        assert sum(fact.weight * fact.limit for fact in facts) == side * best.value
        for fact in facts:  # each is tight at the optimum
            assert sum(point[k] * weight for k, weight in fact.terms.items()) == fact.limit
        assert lines_of(explain(best))[0].endswith(f"{'<=' if side > 0 else '>='} {best.value}")
    assert lines_of(explain(questions()[0][0])) == ["temptation <= 111/13"]


def test_a_stored_certificate_gives_back_its_answer():
    grudge, chicken, match = catalog.grudge(), catalog.chicken(), catalog.big_match()
    entry, tied = (
        ("row", "trust", ("defect", "cooperate")),
        feasible_set(grudge, unknown="temptation"),
    )
    many = [priors.symmetric(), priors.ball(4, of="reward"), priors.linear(entry, low=1)]
    short = feasible_set(grudge.at(patience="1/2"), unknown="temptation")
    slack = [[[1, None], [0, "1/2"]], None]
    for best in [
        *(best for best, _ in questions()),
        feasible_set(grudge, prior=many, slack=slack, players=["row"]).maximize(entry),
        feasible_set(grudge).nearest(catalog.grudge(temptation=9).reward, norm=2),
        tied.intersection(short, on="parameters").maximize("temptation"),
        (feasible_set(grudge, bound=2) & feasible_set(grudge.game, "uniform")).max_margin(
            total=True
        ),
        feasible_set(chicken, unknown="crash", concept="correlated").maximize("crash"),
        feasible_set(match, bound=1, prior=priors.zero_sum()).minimize(match.reward),
    ]:
        (again,), _ = stored.results(json.loads(json.dumps(best.certificate)), 1)
        assert (again.status, again.value) == (best.status, best.value)


@settings(max_examples=15)
@given(cases.problems(terminal=True, unavailable=True, start=True), st.booleans())
def test_a_stored_gap_is_told_as_its_problem_is(problem, from_start):
    verdict = mairl.certify(*problem, from_start=from_start)
    assert explain(verdict.certificate).text == explain(problem, from_start=from_start).text


def test_a_false_certificate_is_not_told():
    certificate = mairl.certify(*catalog.grudge()).certificate
    with pytest.raises(InputError, match="not valid"):
        explain(certificate | {"claim": certificate["claim"] | {"gap": "1"}})


def test_other_answers_of_a_feasible_set():
    empty = feasible_set(catalog.tit_for_tat(), unknown="temptation")
    for subject in (empty, empty.maximize("temptation"), empty.range("temptation")):
        assert lines_of(explain(subject))[0].startswith("0 <= -")
    rewards = feasible_set(catalog.grudge(), unknown="temptation")
    assert "There is no bound" in explain(rewards).text
    nearest = feasible_set(catalog.grudge()).nearest(catalog.grudge(temptation=9).reward, norm=2)
    assert "nearer" in explain(nearest).text
    assert "nothing to add up" in explain(rewards.any_member()).text


@pytest.fixture(scope="module")
def documents(awkward):
    return [
        explain(awkward),
        explain(awkward, unknown=["γ", "t_1"]),
        explain(feasible_set(awkward, unknown="t_1")),
    ]


def names_in(problem):
    return [*problem.game.states, problem.game.players[0], r"\end\n```"]


def test_names_stay_text_in_html(awkward, documents):
    allowed = (
        "html head meta title style body div p strong span s i sub sup table tr th td h1 h2 h3"
    )
    for document in documents:
        page = Page(document.html)
        assert page.tags <= set(allowed.split())
        assert all(name in page.text for name in names_in(awkward))


def test_names_stay_text_in_markdown(awkward, documents):
    markdown = pytest.importorskip("markdown_it").MarkdownIt().enable("table")
    allowed = "h1 h2 h3 p strong code pre table thead tbody tr th td"
    for document in documents:
        html = markdown.render(document.markdown)
        assert Page(html).tags <= set(allowed.split())
        assert all(name in Page(html).text for name in names_in(awkward))
        tables = [block for block in document.blocks if isinstance(block, Table)]
        assert html.count("<td>") == sum(len(row) for table in tables for row in table.rows)


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="pdflatex is not installed")
def test_latex_compiles(documents, tmp_path):
    others = [
        explain(catalog.chicken(), concept="correlated"),
        explain(*games.standard(20).problem()),
    ]
    others.append(explain(catalog.win_stay_lose_shift(noise=0.05), unknown="noise"))
    blocks = [block for each in documents + others for block in each.blocks]
    mairl.teaching.Explanation(documents[0].title, blocks).save(tmp_path / "all.tex")
    command = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", "all.tex"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, timeout=120)
    assert done.returncode == 0, done.stdout[-2000:]
    if shutil.which("pdftotext"):
        text = subprocess.check_output(["pdftotext", "all.pdf", "-"], cwd=tmp_path, text=True)
        for name in ("a_b & <c>", "</td> -- ~", "[U+4E2D]", r"#1 \input{z}"):
            assert name in " ".join(text.split())


def test_views(awkward):
    rewards = feasible_set(awkward, unknown="t_1")
    found = mairl.equilibria(awkward.game, awkward.reward, method="pure")
    shown = {
        "game": awkward.game,
        "problem": awkward,
        "verdict": mairl.certify(*awkward),
        "conditions": mairl.conditions(awkward, "γ"),
        "feasible_set": rewards,
        "equilibria": found,
        "equilibrium": found[0],
    }
    for view, subject in shown.items():
        assert "a_b & <c>" in Page(fragment(list(getattr(views, view)(subject)))).text
    for view, subject in {
        "ranges": rewards.ranges(),
        "polyhedron": rewards.project(["t_1"]),
    }.items():
        assert "111/13" in Page(fragment(list(getattr(views, view)(subject)))).text


def test_every_view_names_a_real_class():
    from pkgutil import resolve_name

    from mairl.teaching.display import _VIEWS

    for path, view in _VIEWS.items():
        assert resolve_name(path).__module__ == path.rpartition(".")[0] and hasattr(views, view)


def test_bad_input(tmp_path):
    grudge = catalog.grudge()
    for call, message in (
        (lambda: explain("grudge"), "of type str"),
        (lambda: explain(grudge.game), "policy: none was given"),
        (lambda: explain(grudge, assume="patience > 0"), "name some"),
        (lambda: explain(mairl.certify(*grudge), from_start=True), "no options"),
        (lambda: explain(feasible_set(grudge)), "ask the set a question"),
        (lambda: explain(grudge).render("pdf"), "unknown format"),
        (lambda: explain(grudge).save(tmp_path / "a.pdf"), "must end in"),
    ):
        with pytest.raises(InputError, match=message):
            call()


def test_grading():
    assert grade("2/6", Fraction(1, 3)) and grade(3, lambda answer: answer > 2)
    assert not grade(None, 0) and not grade(False, True) and not grade(1, lambda answer: answer > 2)
    assert repr(grade(0.3, Fraction(1, 3))) == "Not yet: 3/10 (0.3) is too low."
    assert "not a number" in repr(grade("a third", Fraction(1, 3)))


def test_an_equilibrium_that_was_found():
    game, _, reward = mairl.catalog.grudge()
    found = mairl.equilibria(game, reward)
    assert mairl.explain(found[2]).text == mairl.explain(game, found[2].policy, reward).text
    with pytest.raises(mairl.InputError, match="pick one"):
        mairl.explain(found)


def test_dots_mark_only_the_decimals_that_are_rounded():
    problem = mairl.normal_form(["4e-30", f"{10**30 + 1}/{10**30}"]).replace(policy="uniform")
    words = mairl.explain(problem).text.split()
    assert "4e-30" in words and "1.0000000..." in words
