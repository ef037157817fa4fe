"""One analysis for each value of an annotation, such as the chromosome."""

import os
import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any

import msgspec
import pandas as pd

from xysieve.core.errors import InputError, counted
from xysieve.results.analysis import Analysis
from xysieve.results.display import Shown, brief
from xysieve.results.findings import dropped_notes, in_words
from xysieve.results.folder import publish
from xysieve.results.saved import RECORD, opened_run, plain, with_record
from xysieve.results.tsv import tsv_chunks
from xysieve.roles.result import ROLES
from xysieve.study import Reading


@dataclass(frozen=True)
class _Top:
    """The run.json above the groups' folders."""

    by: str
    groups: Annotated[dict[str, str], msgspec.Meta(min_length=1)]  # each one's folder
    notes: list[str]


@dataclass(frozen=True, repr=False, eq=False)
class GroupedAnalysis(Shown):
    """What ``analyze(..., by=...)`` found: `groups` maps each value to its `Analysis`."""

    by: str
    groups: dict[str, Analysis]
    notes: list[str]

    @cached_property
    def summary(self) -> pd.DataFrame:
        """One row for each group: the table of ``summary.tsv``."""
        return pd.DataFrame([_summarise(name, group) for name, group in self.groups.items()])

    @property
    def readings(self) -> tuple[Reading, ...]:
        """How each input was read, before it was split."""
        return next(iter(self.groups.values())).readings

    @property
    def findings(self) -> list[str]:
        """The results in plain sentences."""
        summary, total = self.summary, counted(len(self.groups), "group")
        linked, reacting = summary["significant"], summary["dynamic"]
        better = sum(
            bool(x.validation and x.validation.beats_baseline) for x in self.groups.values()
        )
        sentences = [
            f"Each {self.by} was analysed by itself. In {(linked > 0).sum():,} of {total}, some "
            f"predictors are linked to the responses beyond chance: {linked.sum():,} in all.",
            f"{reacting.sum():,} of {counted(summary['responses'].sum(), 'response')} react "
            f"(dynamic), and {summary['ancillary'].sum():,} more sharpen the estimates "
            "(ancillary).",
            f"In {better:,} of {total}, the model predicts held-out samples clearly better than "
            "it could without the predictors.",
            "Error rates hold within each group, so over many groups a few findings may be chance.",
        ]
        sentences[1:1] = self._about_signals()
        if 0 < len(quiet := summary["group"][linked == 0]) < len(summary):
            sentences.insert(1, f"None was found for {self.by} {in_words(quiet)}.")
        return sentences

    def _about_signals(self) -> list[str]:
        """How many there are, and the best leads of all groups."""
        found = {name: x.signals for name, x in self.groups.items() if len(x.signals)}
        if not found:
            return []
        signals = pd.concat(found).sort_values("p_value", kind="stable")
        best = zip(brief(signals["predictor"].head(3)), signals.index, strict=False)
        leads = in_words([f"{lead} ({self.by} {group})" for lead, (group, _) in best])
        return [f"The hits form {counted(len(signals), 'signal')}. The clearest: {leads}."]

    def _folders(self) -> dict[str, str]:
        """A name for each group's folder that any file system takes, and tells from the others."""
        folders: dict[str, str] = {}
        for name in self.groups:
            folder = re.sub(r"[^\w-]", "_", f"{self.by}_{name}")[:60]
            while folder.casefold() in map(str.casefold, folders.values()):
                folder += "_"
            folders[name] = folder
        return folders

    def save(self, folder: str | os.PathLike[str], report: str | None = None) -> None:
        """Write summary.tsv, run.json and a folder for each group, as `Analysis.save` does."""
        folders = self._folders()
        files: dict[str, Iterable[bytes]] = {
            f"{folders[name]}/{file}": content
            for name, group in self.groups.items()
            for file, content in group.files().items()
        }
        files["summary.tsv"] = tsv_chunks(self.summary)
        publish(Path(folder), with_record(files, plain(_Top(self.by, folders, self.notes))), report)

    @classmethod
    def load(cls, folder: str | os.PathLike[str]) -> "GroupedAnalysis":
        """Open what `save` or ``xysieve run --by`` wrote."""
        with opened_run(Path(folder)) as run:
            if "groups" not in run.content:
                raise InputError(f"{folder} holds a single analysis: use Analysis.load")
            top = msgspec.convert(run.content, _Top)
            for part in top.groups.values():
                run.read(f"{part}/{RECORD}")  # or the group is from another run
            groups = {name: Analysis.load(Path(folder, x)) for name, x in top.groups.items()}
            return cls(top.by, groups, top.notes)

    def _shown(self) -> tuple[list[str], pd.DataFrame]:
        first, *others = self.groups.values()
        dropped = dropped_notes(first.record.samples_dropped)
        of_all = [note for note in first.notes if all(note in x.notes for x in others)]
        table = self.summary.drop(
            columns=["static", "inconclusive", "top_p_value", "covariates_error"]
        )
        return [*self.findings, *dropped, *of_all, *self.notes], table


def _summarise(name: str, group: Analysis) -> dict[str, Any]:
    predictors, responses, validation = group.predictors, group.responses, group.validation
    assert validation is not None
    return {
        "group": name,
        "predictors": group.n_tested,
        "responses": len(responses),
        "significant": predictors["significant"].sum(),
        "signals": len(group.signals) if "members" in group.signals else float("nan"),
        **{role: (responses["role"] == role).sum() for role in ROLES},
        "inconclusive": responses["inconclusive"].sum(),
        "top_predictor": predictors["predictor"].iloc[0],
        "top_p_value": predictors["p_value"].iloc[0],
        "model_error": validation.model_error,
        "mean_error": validation.mean_error,
        "covariates_error": validation.covariates_error or float("nan"),
    }
