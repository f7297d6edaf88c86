import pytest

UNKNOWN = ("--unknown", "temptation")


@pytest.fixture
def variant(grudge_file, tmp_path):
    def write(old, new):
        path = tmp_path / "variant.toml"
        path.write_text(grudge_file.read_text().replace(old, new))
        return path

    return write


def test_the_grudge_range_and_its_certificate(cli, grudge_file, tmp_path):
    proof = tmp_path / "proof.json"
    outcome = cli("feasible", grudge_file, *UNKNOWN, "--json", "--certificate", proof)
    assert (outcome.code, outcome.json["empty"]) == (0, False)
    assert outcome.json["ranges"] == {"temptation": [None, "111/13"]}
    checked = cli("check", proof, "--game", grudge_file, "--json")
    assert (checked.code, checked.json["ranges"]) == (0, outcome.json["ranges"])
    assert cli("check", proof, "--game", grudge_file, "--set", "patience=1/2").code == 1


@pytest.mark.parametrize(
    ("options", "ends"),
    [
        (["--slack", "6/13"], [None, "9"]),
        (["--bound", "6"], ["-6", "6"]),
        (["--assume", "1 <= 2*temptation - 1 <= 10*patience"], ["1", "5"]),
        (["--assume", "temptation = 4"], ["4", "4"]),
        (["--set", "patience=4/7", "--prior", "symmetric", "--players", "col"], [None, "5"]),
    ],
)
def test_options(cli, grudge_file, options, ends):
    assert (
        cli("feasible", grudge_file, *UNKNOWN, *options, "--json").json["ranges"]["temptation"]
        == ends
    )


def test_a_second_file_narrows_the_range(cli, grudge_file, variant):
    outcome = cli("feasible", grudge_file, *UNKNOWN, "--also", variant("0.9", "0.5"))
    assert "temptation <= 23/5" in outcome.out
    assert "(expert 2)" in outcome.out


def test_an_empty_set_exits_1_with_its_reason(cli, grudge_file, tmp_path):
    proof = tmp_path / "proof.json"
    outcome = cli(
        "feasible", grudge_file, *UNKNOWN, "--assume", "temptation >= 9", "--certificate", proof
    )
    assert outcome.code == 1
    assert "so temptation <= 111/13" in outcome.out
    assert "6/13" in outcome.out
    assert cli("check", proof, "--json").json["empty"] is True


def test_trivial_ranges_come_with_advice(cli, grudge_file):
    outcome = cli("feasible", grudge_file, "--bound", 1)
    assert "A constant reward" in outcome.out
    assert "--unknown temptation" in outcome.out


@pytest.mark.parametrize("formula", ["temptation^2", "1/temptation", "temptation*temptation"])
def test_a_non_linear_parameter_is_named(cli, variant, formula):
    outcome = cli("feasible", variant('[0, "temptation"]', f'[0, "{formula}"]'), *UNKNOWN)
    assert outcome.code == 2
    assert "not linear in 'temptation'" in outcome.err


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--assume", "temptation > 1"], "compare with <="),
        (["--assume", "patience <= 1"], "listed in --unknown"),
        (["--assume", "temptaton <= 1"], "did you mean 'temptation'"),
        (["--prior", "zerosum"], "did you mean 'zero-sum'"),
        (["--export", "model.txt"], ".lp, .mps or .smt2"),
    ],
)
def test_bad_options(cli, grudge_file, options, message):
    outcome = cli("feasible", grudge_file, *UNKNOWN, *options)
    assert outcome.code == 2
    assert message in outcome.err


@pytest.mark.parametrize(
    ("name", "mark"), [("m.lp", "Subject To"), ("m.mps", "ENDATA"), ("m.smt2", "check-sat")]
)
def test_export(cli, grudge_file, tmp_path, name, mark):
    assert cli("feasible", grudge_file, *UNKNOWN, "--export", tmp_path / name).code == 0
    assert mark in (tmp_path / name).read_text()


def test_running_out_of_time_is_undecided(cli, grudge_file):
    assert cli("feasible", grudge_file, *UNKNOWN, "--time-limit", 0).code == 3


@pytest.mark.parametrize("proof", ["missing/proof.json", "model.lp", "."])
def test_a_bad_output_name_leaves_no_file(cli, grudge_file, tmp_path, proof):
    outputs = ("--export", tmp_path / "model.lp", "--certificate", tmp_path / proof)
    assert cli("feasible", grudge_file, *UNKNOWN, *outputs).code == 2
    assert not (tmp_path / "model.lp").exists()


def test_an_unknown_that_the_reward_ignores_is_called_so(cli, variant):
    path = variant("temptation = 5", 'temptation = "base + 2", base = 3')
    assert "The reward does not depend on it" in cli("feasible", path, *UNKNOWN, "base").out


def test_a_fault_in_a_further_file_names_it(cli, grudge_file, variant):
    path = variant("[1, 1]", '["temptation^2", 1]')
    assert "variant.toml" in cli("feasible", grudge_file, *UNKNOWN, "--also", path).err


def test_a_vast_time_limit_is_none(cli, grudge_file):
    assert cli("feasible", grudge_file, *UNKNOWN, "--time-limit", "1e400").code == 0
