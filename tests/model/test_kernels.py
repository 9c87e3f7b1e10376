import subprocess
import sys

KERNELS = """
import sys

import numpy as np

from elfkb.model.jit import kernel


@kernel
def count(values, word):
    return len(values + 1) + (hash(word) == hash("a"))


print(count(np.array([3, 1, 3]), "a"), "numba.np.arraymath" in sys.modules)
"""


def test_cached_code_runs_without_the_compiler(tmp_path):
    (tmp_path / "kernels.py").write_text(KERNELS)
    command = [sys.executable, "-c", "import kernels"]
    printed = [subprocess.check_output(command, cwd=tmp_path, text=True) for _ in range(2)]
    assert printed == ["4 True\n", "4 False\n"]
