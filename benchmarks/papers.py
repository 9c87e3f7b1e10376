"""Every experiment of the two reports under the paper method, as `elfkb papers` reruns them.

Our figures are means over the seeds, ± half their 95% interval.
"""

import json
import subprocess
import sys
import tempfile
from collections.abc import Iterator

from .harness import Figure, Settings, main


def measure(settings: Settings) -> Iterator[Figure]:
    command = [sys.executable, "-m", "elfkb", "--kb", "papers.db", "papers", "--json"]
    with tempfile.TemporaryDirectory() as folder:
        printed = subprocess.check_output(command + ["--small"] * settings.quick, cwd=folder)
    for each in json.loads(printed):
        yield Figure(
            f"{each['experiment']}: {each['figure']}", each["ours"], "report", each["report"]
        )


if __name__ == "__main__":
    main(measure)
