import subprocess
import sys
from pathlib import Path

import pytest


@pytest.mark.skipif(sys.platform != "linux", reason="caps memory as Linux does")
def test_a_brief_run_of_the_fuzzer():
    command = [sys.executable, "-m", "tests.fuzz", "4000"]
    done = subprocess.run(command, cwd=Path(__file__).parents[1], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert done.stdout.count("'accepted'") == 6
