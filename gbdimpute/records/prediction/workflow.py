"""A workflow is three choices. The named ones are rows of a table."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

from gbdimpute.errors import InputError
from gbdimpute.filling.checks import require_choice
from gbdimpute.filling.methods import IMPUTERS
from gbdimpute.records.learners import LEARNERS

FILLS = ("none", "compatible", *IMPUTERS)
IMPUTED_LABEL = "imputed-label"


@dataclass(frozen=True)
class Workflow:
    """How training rows are filled, how a new row is handled, and the classifier
    (McCombe et al. 2021).

    `fill` is an imputer, `compatible` for one that corrects measurement error, or `none`.
    `new` is `fill`, or `reduced` for a model on the columns that the row has. `classifier` is a
    learner, or `imputed-label` to impute the class like any other hole.

    With `m` imputations, `pool` averages the `predictions` of m classifiers or the filled
    `values`; a new row is drawn `draws` times from each. `with_outcome` lets training rows be
    filled with their outcome's help. `flags` also shows the classifier where the holes were.
    `select` keeps that many columns, `balance` thins the larger classes and `tune` tries that
    many settings. All of it is learned from training rows alone.

    >>> Workflow("missforest", "reduced", "svm").new
    'reduced'
    """

    fill: str = "bpca"
    new: str = "fill"
    classifier: str = "blend"
    m: int = 1
    pool: str = "predictions"
    draws: int = 1
    with_outcome: bool = False
    flags: bool = False
    select: int = 0
    balance: bool = False
    tune: int = 0

    def __post_init__(self) -> None:
        require_choice("way to fill", self.fill, FILLS)
        require_choice("way to handle a new row", self.new, ("fill", "reduced"))
        require_choice("classifier", self.classifier, [*LEARNERS, IMPUTED_LABEL])
        require_choice("thing to pool", self.pool, ("predictions", "values"))
        if min(self.m, self.draws) < 1 or min(self.select, self.tune) < 0:
            raise InputError("m and draws must be 1 or more, and select and tune 0 or more.")
        if self.fill == "compatible" and self.new == "reduced":
            raise InputError("A reduced model would ignore the readings. Use new = fill.")
        if self.classifier == IMPUTED_LABEL and (
            not self.with_outcome or self.fill not in IMPUTERS or self.new == "reduced"
        ):
            raise InputError("An imputed label needs an imputer, with_outcome and new = fill.")


def _mccombe(
    fill: str, new: str, classifier: str, m: int = 1, pool: str = "predictions"
) -> Workflow:
    with_outcome = fill in ("pmm", "missforest")
    return Workflow(fill, new, classifier, m, pool, with_outcome=with_outcome, balance=True)


def _multiple(fill: str) -> Workflow:
    return Workflow(fill, "fill", "logistic", m=10, draws=10, with_outcome=True)


WORKFLOWS: dict[str, Workflow] = {
    "default": Workflow(flags=True),
    "boosting": Workflow("none", "fill", "boosting"),
    "A": _mccombe("mean", "fill", "forest"),
    "B": _mccombe("class-mean", "reduced", "forest"),
    "C": _mccombe("missforest", "fill", "forest"),
    "D": _mccombe("mean", "reduced", "forest"),
    "E": _mccombe("missforest", "reduced", "forest"),
    "F": _mccombe("pmm", "fill", IMPUTED_LABEL, 5),
    "G": _mccombe("pmm", "fill", "forest", 5),
    "H": _mccombe("none", "fill", "naive-bayes"),
    "I": _mccombe("pmm", "reduced", "forest", 5),
    "J": _mccombe("mean", "fill", "svm"),
    "K": _mccombe("missforest", "fill", "svm"),
    "L": _mccombe("missforest", "reduced", "svm"),
    "M": _mccombe("pmm", "fill", "forest", 15, "values"),
    "N": _mccombe("pmm", "reduced", "forest", 15, "values"),
    "O": _mccombe("pmm", "fill", "svm", 15, "values"),
    "P": _mccombe("pmm", "reduced", "svm", 15, "values"),
    "single": Workflow("mean", "fill", "logistic"),
    "mi-mar": _multiple("linear"),
    "mi-mnar": _multiple("linear"),  # the only one that is given a delta
    "mi-me": _multiple("compatible"),
}


def choose_workflow(workflow: str | Workflow, **changes: Any) -> Workflow:
    """By name. `NAME:CLASSIFIER` swaps its classifier, and `FILL/NEW/CLASSIFIER` makes one.

    >>> choose_workflow("L:logistic", balance=False).fill, choose_workflow("knn/fill/tree").fill
    ('missforest', 'knn')
    """
    if isinstance(workflow, str) and workflow.count("/") == 2:
        fill, new, classifier = workflow.split("/")
        workflow = Workflow(fill, new, classifier)
        if fill == "compatible" or IMPUTERS.get(fill, [""])[0] == "ChainedImputer":
            workflow = replace(_multiple(fill), new=new, classifier=classifier)
    elif isinstance(workflow, str):
        name, _, classifier = workflow.partition(":")
        require_choice("workflow", name, WORKFLOWS)
        workflow = replace(WORKFLOWS[name], classifier=classifier or WORKFLOWS[name].classifier)
    return replace(workflow, **changes)


def takes_delta(workflow: str | Workflow) -> bool:
    return isinstance(workflow, str) and workflow.partition(":")[0] == "mi-mnar"
