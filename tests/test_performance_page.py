import inspect

import mairl
import proofs_checks
from benchmarks import page
from benchmarks.survey import AREAS, jobs_of, report
from mairl.cli import COMMANDS


def test_the_page_and_the_headlines_agree_with_the_stored_results():
    readme = page.README.read_text("utf-8")
    assert page.PAGE.read_text("utf-8") == page.render()
    assert readme == page.with_headlines(readme)


def test_every_job_was_measured_and_each_far_from_its_floor_says_why():
    for area in AREAS:
        jobs, stored = jobs_of(area), report.stored(area)[1]
        assert {name: list(job.shapes) for name, job in jobs.items()} == {
            name: list(shapes) for name, shapes in stored.items()
        }
        for name, shapes in stored.items():
            assert all(cell.stopped != "failed" for cells in shapes.values() for cell in cells), (
                name
            )
            assert jobs[name].reason or not report.needs_reason(shapes), name


def test_the_survey_covers_every_public_function_and_command():
    covered = {name for area in AREAS for job in jobs_of(area).values() for name in job.covers}
    names = {name.rpartition(".")[2] for name in covered}
    modules = [mairl, proofs_checks, mairl.catalog, mairl.feasible, mairl.files, mairl.logs]
    modules += [mairl.priors, mairl.sampling, mairl.solvers, mairl.teaching, mairl.transfer]
    public = {
        name
        for module in modules
        for name in module.__all__
        if inspect.isfunction(getattr(module, name))
    }
    public |= {name for name in dir(mairl.FeasibleSet) if not name.startswith("_")}
    assert sorted(public - names) == []
    assert {f"command.{name}" for name in COMMANDS} <= covered
