"""What every command returns: a result that prints as its summary, and saves with its page."""

import textwrap
from abc import ABC, abstractmethod
from pathlib import Path
from typing import ClassVar

from gpuga import progress
from gpuga.errors import printable
from gpuga.report import page
from gpuga.results.result import Result

EFFECT_PLOTS: tuple[str, ...] = "forest", "grid"
PREDICTION_PLOTS: tuple[str, ...] = "roc", "deciles", "calibration"
SURVEY_PLOTS: tuple[str, ...] = "variance", "within", "map", "manhattan", "region", "qq", "ancestry"


class Report(Result, ABC):
    """A result with its words and plots."""

    sections: ClassVar[tuple[str, ...]] = ()
    """The templates that make up its page, if it has one."""
    plots: ClassVar[tuple[str, ...]] = ()

    @abstractmethod
    def verdict(self) -> str:
        """Return the sentence that the summary and the report open with."""

    @abstractmethod
    def summary(self) -> dict[str, str]:
        """Return the lines that follow the verdict, by heading."""

    def doubts(self) -> list[str]:
        """Return whatever should make a reader doubt the result, each with its remedy."""
        return [self.caution] if self.caution else []

    def statements(self) -> list[str]:
        """Return the sentences that say what was found, in plain words."""
        return []

    def methods(self) -> list[str]:
        """Return the sentences that describe the run in a paper."""
        return []

    def _lines(self) -> list[tuple[str, str]]:
        return [*(("Caution", each) for each in self.doubts()), *self.summary().items()]

    def __repr__(self) -> str:
        wrap = textwrap.TextWrapper(100, subsequent_indent=" " * 15, break_on_hyphens=False)
        lines = [textwrap.fill(self.verdict(), 100, break_on_hyphens=False), ""]
        for heading, text in self._lines():
            wrap.initial_indent = f"{heading:<15}"
            lines.append(wrap.fill(printable(text).replace("\n", "\\n")))
        return "\n".join(lines)

    def _repr_html_(self) -> str:
        return page.notebook_html(self.verdict(), self._lines())

    def _write_report(self, folder: Path) -> None:
        if self.sections:
            with progress.stage("Writing the report"):
                plots = page.write_plots(self, self.plots, folder / "plots")
                opening = self.verdict(), self.doubts(), self.statements()
                words = page.Words(*opening, self.summary(), self.methods())
                page.write_page(self, words, self.sections, plots, folder / "report.html")
