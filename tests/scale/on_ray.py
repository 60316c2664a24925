"""What `test_ray.py` runs: a cluster on loopback, and a search and a study that each lose a worker."""

import os
import sys
from pathlib import Path

import ray
from polars.testing import assert_frame_equal

import edgewise as ew
from edgewise.tasks import remote
from planted import planted


def dying(mark):
    """A layer that kills the first worker that makes it."""
    driver = os.getpid()

    def make(in_dim, out_dim):
        if os.getpid() != driver and not mark.exists():
            mark.touch()
            os._exit(9)
        return ew.nn.GCN(in_dim, out_dim)

    return make


def main(folder):
    address = ray.init(num_cpus=1, include_dashboard=False, object_store_memory=10**8)["gcs_address"]
    assert address.startswith("127.0.0.1:")
    graph = planted().replace(target="group")

    options = {"percent": [-50, 0], "repeats": 2, "model": dying(folder / "died"), "epochs": 5}
    there, here = (ew.studies.perturb(graph, **options, **how) for how in ({"ray": address}, {"workers": 1}))
    assert (folder / "died").exists()
    assert_frame_equal(there.results, here.results, check_exact=True)

    start, trained = remote.RemoteTrainer.__init__, []

    def roomy(trainer, cluster):  # one worker, and the looking ahead that a large cluster gets
        start(trainer, cluster)
        trainer.places = 4
        trained.append(trainer)

    remote.RemoteTrainer.__init__ = roomy
    search = {"trials": 16, "epochs": 10, "hidden": 8, "baselines": False, "budget": None}
    there, here = (ew.NodePredictor(**search, ray=where).fit(graph) for where in (address, None))
    assert len(trained[0].latest) >= 15
    assert there.report.settings == here.report.settings
    assert_frame_equal(there.predict(graph), here.predict(graph), check_exact=True)
    ray.shutdown()


if __name__ == "__main__":
    main(Path(sys.argv[1]))
