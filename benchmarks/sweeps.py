"""Sweeps on a real Dask scheduler with worker processes on loopback, each in its own folder.

The cluster's runs are compared with a local sweep's over every frame, weight, warp, feature and
bit error: undisturbed, with a worker killed midway, and with the client killed and restarted.
Throughput is that of single-threaded runs of over ten seconds, on workers that are warmed up.
"""

import math
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from distributed import Client

import elfkb

from .harness import Figure, Settings, main, timed
from .loopback import Cluster, contents, finished, wait_for

SEEDS = 8


def equality(folder: Path, steps: int) -> Iterator[Figure]:
    local = folder / "local.db"
    elfkb.sweep("multiplexer", local, method="paper", steps=steps, seeds=SEEDS)
    expected = contents(local)
    with Cluster(folder) as cluster:
        workers = [cluster.add_worker() for _ in range(2)]
        words = ["multiplexer", "--method=paper", f"--steps={steps}", f"--seeds={SEEDS}"]
        for case in ("undisturbed", "client killed and restarted", "worker killed"):
            kb = folder / f"{case}.db"
            command = "elfkb", "sweep", *words, f"--kb={kb}", f"--scheduler={cluster.address}"
            client = cluster.start(*command)
            early = wait_for(lambda kb=kb: finished(kb))
            time.sleep(early[0].seconds / 3)
            assert client.poll() is None, "The sweep ended before it could be disturbed."
            if case.startswith("client"):
                client.kill()
                client = cluster.start(*command)
            elif case.startswith("worker"):
                workers[0].kill()
            client.wait()
            kept = {run.uid for run in early} <= {run.uid for run in finished(kb)}
            same = len(contents(kb).items() & expected.items())
            name = f"Cluster runs equal to the local sweep's, {case}"
            met = kept and contents(kb) == expected
            yield Figure(name, f"{same} of {SEEDS}", target="all, none repeated", met=met)


def throughput(folder: Path, seconds: float) -> Iterator[Figure]:
    options = {"method": "paper", "stop_early": False}
    elfkb.fit("artificial", steps=100_000, **options)  # loads the kernels
    steps = math.ceil(1.2 * elfkb.fit("artificial", time=seconds / 4, **options).steps * 4)

    def runs_a_minute(name: str, count: int, **where: object) -> float:
        kb = folder / f"{name}.db"
        _, took = timed(
            lambda: elfkb.sweep("artificial", kb, seeds=count, steps=steps, **options, **where)
        )
        assert len(finished(kb)) == count
        lengths.extend(run.seconds for run in finished(kb))
        return 60 * count / took

    lengths: list[float] = []
    rates = {"local processes": [runs_a_minute(f"local-{n}", 2 * n, workers=n) for n in (1, 2)]}
    with Cluster(folder) as cluster:
        rates["Dask workers"] = []
        for count in (1, 2):
            cluster.add_worker()
            with Client(cluster.address) as client:
                client.wait_for_workers(count)
            warm = {"time": seconds / 5, "seeds": 4, "scheduler": cluster.address}
            elfkb.sweep("artificial", folder / f"warm-{count}.db", **options, **warm)
            rate = runs_a_minute(f"dask-{count}", 2 * count, scheduler=cluster.address)
            rates["Dask workers"].append(rate)
    for where, (one, two) in rates.items():
        ratio = two / one
        name = f"Runs a minute, two {where}"
        yield Figure(name, two, "one", one, ratio, "1.7 times", ratio >= 1.7)
    yield Figure("Seconds of the shortest of those runs", min(lengths))


def measure(settings: Settings) -> Iterator[Figure]:
    with tempfile.TemporaryDirectory() as first, tempfile.TemporaryDirectory() as second:
        yield from equality(Path(first), 1_000_000 if settings.quick else 3_000_000)
        yield from throughput(Path(second), 0.3 if settings.quick else 10)


if __name__ == "__main__":
    main(measure)
