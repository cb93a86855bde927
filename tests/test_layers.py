import subprocess
import sysconfig
from pathlib import Path


def test_the_contracts_in_pyproject_hold():
    command = [Path(sysconfig.get_path("scripts"), "lint-imports"), "--no-cache"]
    result = subprocess.run(command, cwd=Path(__file__).parents[1], capture_output=True)
    assert result.returncode == 0, result.stdout.decode(errors="replace")
