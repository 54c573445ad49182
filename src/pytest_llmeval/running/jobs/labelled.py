"""Run cases with a `label` check, which are also scored together."""

from __future__ import annotations

from ...core.errors import SetupError
from ...core.model.cases import Case, Suite
from ...core.model.details import LabelDetails
from ...core.model.records import Record
from ...core.text import normalise
from ...stats.guessing import guessing_warning
from ...stats.thresholds import Threshold, thresholds_of
from ..file_context import FileContext
from ..turns.conversation import Script
from ..user_code import UserCode
from .cases import CaseJob


def labels_of(case: Case) -> list[str]:
    """Return the labels that a case's `label` checks expect."""
    if case.user:  # its turns are not known ahead, so they cannot be a set of examples
        return []
    return [spec.value for turn in case.turns for spec in turn.checks if spec.name == "label"]


def label_details(suite: Suite, setup: FileContext) -> LabelDetails:
    """Return the thresholds that each labelled record carries, so that the records alone decide the gate."""
    written = [label for case in suite.cases for label in labels_of(case)]
    thresholds: list[Threshold] = []
    specs = suite.settings.thresholds
    if specs and not written and suite.settings.classify is None:
        raise SetupError(
            f"{specs[0].place}: `{specs[0].name}` scores labels, but no case of {suite.path.name} has a label. Add an "
            "`Expected Label` column or `label` checks. Or move the setting under `files:`, so that it applies only "
            "to files with labels."
        )
    if specs and written:
        spelt = {normalise(label): label for label in reversed(setup.check_setup.labels)}
        expected = [spelt.get(normalise(label), label) for label in written]
        for spec in specs:
            try:
                thresholds += thresholds_of({spec.name: spec.value}, sorted(set(expected)))
            except SetupError as error:
                raise SetupError(f"{spec.place}: {error}") from None
        if warning := guessing_warning(thresholds, expected, sorted(spelt.values())):
            suite.warnings.append(f"{suite.path.name}: {warning}")
    return {
        "thresholds": [{"metric": t.metric, "label": t.label, "minimum": t.minimum} for t in thresholds],
        "cases": sum(bool(labels_of(case)) for case in suite.cases),
    }


class LabelledJob(CaseJob):
    """A case with a `label` check. Under thresholds, a wrong label counts in the scores and fails nothing itself."""

    def __init__(self, suite: Suite, case: Case, script: Script, details: LabelDetails) -> None:
        super().__init__(suite, case, script)
        self._details = details

    def new_record(self) -> Record:
        """Return an empty record that carries the suite's thresholds."""
        record = super().new_record()
        record.details["labels"] = self._details
        return record

    def other_conditions(self, code: UserCode) -> object:
        """Return the thresholds, which the result also depends on."""
        return self._details["thresholds"]
