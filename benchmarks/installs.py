"""Whether an installed edgewise works: from a wheel and from a git URL, without extras and read-only.

    python benchmarks/installs.py

Each goes into a new environment outside the checkout, which links to this one's copies of the required
libraries and to nothing else, so torch is not downloaded. The git URL installs the last commit.
"""

import csv
import json
import os
import shutil
import subprocess
import sys
import sysconfig
import tempfile
import tomllib
import venv
from importlib.metadata import distribution
from pathlib import Path

from packaging.requirements import Requirement

ROOT = Path(__file__).resolve().parents[1]
PIP = [sys.executable, "-m", "pip", "--disable-pip-version-check"]
DATA = ["transfers.csv", "--nodes", "customers.csv"]
# Root writes anywhere unless it gives up that privilege.
UNPRIVILEGED = ["setpriv", "--bounding-set=-dac_override"] if os.name == "posix" and not os.geteuid() else []


def run(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, **options)
    if done.returncode:
        sys.exit(f"Failed: {' '.join(map(str, command))}\n{done.stdout}{done.stderr}")
    return done.stdout


def required():
    """The distributions that edgewise needs without extras, and those that they need."""
    waiting = list(
        map(Requirement, tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"])
    )
    seen = set()
    while waiting:
        if (wanted := waiting.pop()) in seen:
            continue
        seen.add(wanted)
        yield (found := distribution(wanted.name))
        for need in map(Requirement, found.requires or ()):
            if not need.marker or any(need.marker.evaluate({"extra": each}) for each in ("", *wanted.extras)):
                waiting.append(need)


def install(source, folder):
    """The command of a new environment, and the folder of its package."""
    venv.create(folder)
    paths = sysconfig.get_paths("venv", {"base": folder, "platbase": folder})
    packages, scripts = Path(paths["purelib"]), paths["scripts"]
    linked = {file.parts[0]: found for found in required() for file in found.files}
    for name in linked.keys() - {"..", "__pycache__"}:
        (packages / name).symlink_to(linked[name].locate_file(name))
    run(*PIP, "--python", folder, "install", "--no-deps", source)
    run(*PIP, "--python", folder, "check")
    return shutil.which("edgewise", path=scripts), packages / "edgewise"


def check(source, scratch):
    command, package = install(source, scratch / "environment")
    assert (package / "py.typed").is_file()
    files = sorted(package.rglob("*"))
    for path in package, *files:
        path.chmod(0o555)
    work = shutil.copytree(ROOT / "examples" / "data", scratch / "work")
    variables = {k: value for k, value in os.environ.items() if k not in ("PYTHONPATH", "NUMBA_CACHE_DIR")}
    variables["XDG_CACHE_HOME"] = str(scratch / "cache")

    def edgewise(*arguments):
        return run(*UNPRIVILEGED, command, *arguments, cwd=work, env=variables)

    fit = edgewise("fit", "node", *DATA, "--target", "segment", "--model", "sage", "-o", "m.ew", "--json")
    edgewise("predict", "m.ew", *DATA, "-o", "out.csv")
    with (work / "out.csv").open() as out, (work / "customers.csv").open() as nodes:
        predictions = list(csv.DictReader(out))
        assert len(predictions) == len(list(csv.DictReader(nodes)))
    assert all(row["prediction"] for row in predictions)
    assert sorted(package.rglob("*")) == files, "Something wrote into the package."
    return f"accuracy {json.loads(fit)['test']['accuracy']:.1%}, {len(predictions)} predictions"


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        run(*PIP, "wheel", "--no-deps", "--wheel-dir", scratch, ROOT)
        for kind, source in {"wheel": next(scratch.glob("*.whl")), "git": f"git+{ROOT.as_uri()}"}.items():
            print(f"{kind}: {check(source, scratch / kind)}", flush=True)
