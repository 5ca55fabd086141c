"""The outcome: what a regression needs of it, whatever its kind."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

from numpy.typing import NDArray

from gpuga.arrays import Flags, Floats


@dataclass(frozen=True, eq=False)
class Outcome(ABC):
    """Each person's value, in a family of distributions with its canonical link."""

    values: NDArray[Any]
    binary: ClassVar[bool]
    regression: ClassVar[str]
    longest_step: ClassVar[float]
    """The most that one of Newton's steps may move a linear predictor."""

    def __len__(self) -> int:
        return len(self.values)

    def __getitem__(self, samples: Any) -> Self:
        return replace(self, values=self.values[samples])

    def hidden_outside(self, inside: Flags) -> Self:
        """Return an outcome that holds no trace of anyone who is not `inside`."""
        return replace(self, values=(self.values * inside).astype(self.values.dtype))

    @staticmethod
    @abstractmethod
    def link(means: Floats) -> Floats:
        """Return the linear predictor that gives these means."""

    @staticmethod
    @abstractmethod
    def moments(predictor: Floats) -> tuple[Floats, Floats]:
        """Return the means and the variances that a linear predictor gives."""

    @staticmethod
    @abstractmethod
    def deviances(values: NDArray[Any], predictor: Floats) -> Floats:
        """Return each value's share of the deviance."""

    @staticmethod
    @abstractmethod
    def dispersion(deviance: Any, freedom: Any) -> Any:
        """Return what the variances of `moments` are multiplied by, given a fit's deviance."""

    @staticmethod
    @abstractmethod
    def likelihood_ratio(
        smaller: Any, larger: Any, people: Any, columns: Any, added: Any
    ) -> Floats:
        """Return the statistic from two deviances, for `added` columns beside so many others."""

    @staticmethod
    @abstractmethod
    def flattening(left_out: float) -> float:
        """Return the factor on effects once so much of the predictor's variance is left out."""

    @staticmethod
    @abstractmethod
    def steepening(explained: float) -> float:
        """Return the factor on least-squares effects that explain this share of the variance."""

    @abstractmethod
    def check_varies(self, label: str) -> None:
        """Refuse an outcome that everyone shares."""
