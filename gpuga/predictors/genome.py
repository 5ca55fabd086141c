"""The genome's predictor: the whole-genome regression, with interactions on what it leaves."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from gpuga.arrays import Floats
from gpuga.predictors.ancestry_axes import AncestryAxes
from gpuga.predictors.learners import TermLearner
from gpuga.predictors.markers import Predictor
from gpuga.predictors.products import Products, fit_products
from gpuga.stats.genome import MOST_VARIANTS, Genome
from gpuga.stats.null_model import NullModel
from gpuga.stats.terms import ADDITIVE, Term
from gpuga.stats.whole_genome import Posterior

_NOT_HELD = 0.9
"""A locus gets a term of its own if thinning has left no variant with this r2 to it."""


@dataclass(frozen=True, eq=False)
class GenomePredictor:
    """Weights on a genome's variants, in the units of the null model's predictor.

    Attributes:
        genome: its variants.
        weights: of an allele, with ancestry projected out.
        products: of the leading variants, if they help.
        terms: the markers' interactions and other forms, with the two above as their known part.
        ancestry: the weights that ancestry adds.
        by_ancestry: each person's centred value of those.
        unadjusted: the null model without ancestry.
    """

    genome: Genome
    weights: Floats
    products: Products | None
    terms: Predictor
    ancestry: Floats
    by_ancestry: Floats
    unadjusted: NullModel

    @classmethod
    def fit(
        cls,
        genome: Genome,
        posterior: Posterior,
        markers: TermLearner,
        axes: AncestryAxes,
        unadjusted: NullModel,
    ) -> Self:
        """Complete a whole-genome regression. The `unadjusted` null model lacks ancestry."""
        null, weighing = markers.null, posterior.weighing
        values = genome.times(posterior.effects[None])
        explained = weighing.forward(values)[0]
        left = weighing.outcome[0] - explained
        # A person's own outcome draws their fit towards it, and leaves this share of the rest.
        kept = float(left @ left / (left @ weighing.outcome[0]))
        steeper = null.outcome.steepening(float(explained @ explained) / null.freedom)
        weights, known = axes.removed(steeper * posterior.effects, steeper * values[0])

        significant = {each.term for each in markers.terms if each.significant}
        penalties = {
            term: penalty
            for term, penalty in markers.predictor.penalties.items()
            if _is_needed(term, significant, genome)
        }
        terms = Predictor(markers.tester, null, penalties, known - known.mean())
        residuals = terms.fitted.standardised / kept
        features, rows = genome.features, genome.rows
        if products := fit_products(features, rows, posterior.effects, terms.fitted, residuals):
            terms = replace(terms, known=terms.known + products.of(features.calls(products.rows)))

        offset = terms.added() / unadjusted.unit
        fitted = replace(unadjusted, offset=offset).extended(axes.scores.T)
        slopes = fitted.coefficients[unadjusted.design.shape[1] :] * unadjusted.unit / null.unit
        ancestry = slopes @ axes.loadings, slopes @ axes.scores
        return cls(genome, weights, products, terms, *ancestry, unadjusted)

    def decisions(self) -> Floats:
        """Return what it adds to each person's null log odds, or to their expected value."""
        return self.terms.added()

    def with_ancestry(self) -> Floats:
        """Return what it and ancestry add to a null model that lacks ancestry."""
        values = self.decisions() + self.terms.null.unit * self.by_ancestry
        return self.unadjusted.levelled(values)


def _is_needed(term: Term, significant: set[Term], genome: Genome) -> bool:
    """Say whether a term of the markers' predictor holds a finding that additive weights cannot."""
    if term.form != ADDITIVE:
        return any(set(term.members) <= set(each.members) for each in significant)
    if term not in significant or len(genome.features) <= MOST_VARIANTS:
        return False
    return bool(genome.features.r2(genome.rows, np.array(term.members)).max() < _NOT_HELD)
