"""Many runs, one table and one figure."""

from edgewise.studies.depths import depth
from edgewise.studies.designs import design
from edgewise.studies.expressiveness import expressivity
from edgewise.studies.perturbation import perturb
from edgewise.studies.sensitivity import factors
from edgewise.studies.study import Study

__all__ = ["Study", "depth", "design", "expressivity", "factors", "perturb"]
