"""Many runs, one table and one figure."""

from edgewise.studies.perturbation import perturb
from edgewise.studies.study import Study

__all__ = ["Study", "perturb"]
