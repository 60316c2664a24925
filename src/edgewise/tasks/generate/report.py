"""How the scores of samples are shown."""

from edgewise.tasks.report import Report

_TITLES = {"validity_unmasked": "validity, no mask", "logp": "logP", "weight": "molecular weight"}
_SHARES = ("validity", "validity_unmasked", "uniqueness", "novelty")


class SampleReport(Report):
    """For molecules, `per_target` compares each property of the samples with the training set's."""

    def tables(self) -> list[list[list[str]]]:
        scores = [["samples of", *map(title, self.test)]]
        for line, each in {self.model: self.test, **self.baselines}.items():
            scores.append([line, *(_shown(name, each[name]) if name in each else "" for name in self.test)])
        properties = [["property", "samples", "training", "distance"]]
        for name, each in self.per_target.items():
            spreads = (
                f"{each[f'{whose}_mean']:.2f} ± {each[f'{whose}_sd']:.2f}" for whose in properties[0][1:3]
            )
            properties.append([title(name), *spreads, f"{each['distance']:.2f}"])
        return [scores, properties] if self.per_target else [scores]


def title(name: str) -> str:
    return _TITLES.get(name, name.replace("_mmd", " MMD").replace("_", " "))


def _shown(name: str, value: float) -> str:
    return f"{value:.1%}" if name in _SHARES else f"{value:.4f}" if name.endswith("_mmd") else f"{value:.2f}"
