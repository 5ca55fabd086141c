"""The genome's predictor: the whole-genome regression, with interactions on what it leaves."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from gpuga.arrays import Floats
from gpuga.predictors.ancestry_axes import AncestryAxes
from gpuga.predictors.learners import TermLearner
from gpuga.predictors.markers import Predictor
from gpuga.predictors.products import Products, fit_products
from gpuga.stats.genome import Genome, System, best_linear_effects
from gpuga.stats.null_model import NullModel
from gpuga.stats.terms import ADDITIVE, Term, Tested
from gpuga.stats.weighing import Weighing, kept_share
from gpuga.stats.whole_genome import Posterior

_NOTABLE_SHARE, _LARGE_SHARE = 0.02, 0.3
"""A chi-square for each person, which is about a share of the variance."""
_NOTABLE_LOSS = 2.0
"""Of a locus's chi-square."""


@dataclass(frozen=True, eq=False)
class GenomePredictor:
    """Weights on a genome's variants, in the units of the null model's predictor.

    Attributes:
        genome: its variants.
        weights: of an allele, with ancestry projected out.
        products: of the leading variants, if they help.
        terms: the markers' interactions and other forms, with the two above as their known part.
        ancestry: the weights that ancestry adds, with what undeclared relatives share.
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
        declared_groups: bool,
    ) -> Self:
        """Complete a whole-genome regression. The `unadjusted` null model lacks ancestry.

        What `declared_groups` share may be a cage or a herd, so ancestry's weights do not gain it.
        """
        null, weighing, tester = markers.null, posterior.weighing, markers.tester
        (outcome,) = weighing.outcome
        left = outcome - weighing.forward(genome.times(posterior.effects[None]))[0]
        kept = kept_share(left, outcome)
        in_new_people = max(0.0, 1 - float(left @ left) / kept**2 / max(outcome @ outcome, 1e-30))
        effects = posterior.effects * null.outcome.steepening(in_new_people)

        lacking, beside = _lacking(genome, markers), _beside(genome, markers)
        offset = genome.times(effects[None])[0]
        fitted = replace(null, offset=offset - offset.mean()).extended(tester.columns(beside))
        by_row = dict(zip(genome.rows.tolist(), effects.tolist(), strict=True))
        own = fitted.coefficients[null.design.shape[1] :]
        for ((row,), _), beta in zip(lacking, own, strict=False):
            by_row[row] = by_row.get(row, 0) + beta
        rows, effects = np.array(list(by_row)), np.array(list(by_row.values()))
        genome, axes = replace(genome, rows=rows), axes.padded(len(rows))
        values = genome.times(effects[None])[0]
        implied = axes.along(values)
        weights, known = effects - implied @ axes.loadings, values - implied @ axes.scores

        significant = [set(each.term.members) for each in markers.terms if each.significant]
        penalties = {
            term: penalty
            for term, penalty in markers.predictor.penalties.items()
            if term.form != ADDITIVE and any(set(term.members) <= each for each in significant)
        }
        terms = Predictor(tester, null, penalties, known - known.mean())
        if products := fit_products(genome.features, rows, effects, terms.fitted, kept):
            terms = replace(terms, known=terms.known + products.of(genome.features))

        # Ancestry adds what the effects imply of it, and then what that leaves unexplained.
        offset = (terms.added() + null.unit * implied @ axes.scores) / unadjusted.unit
        further = axes.slopes(replace(unadjusted, offset=offset))
        slopes = implied + further * unadjusted.unit / null.unit
        ancestry = slopes @ axes.loadings
        if weighing.correlation and not declared_groups:
            left_by_all = replace(unadjusted, offset=offset + further @ axes.scores)
            of_families = _of_families(genome, replace(weighing, null=left_by_all))
            ancestry += of_families * unadjusted.unit / null.unit
        by_ancestry = genome.times(ancestry[None])[0].astype(np.float64)
        by_ancestry -= by_ancestry.mean()
        return cls(genome, weights, products, terms, ancestry, by_ancestry, unadjusted)

    def decisions(self) -> Floats:
        """Return what it adds to each person's null log odds, or to their expected value."""
        return self.terms.added()

    def with_ancestry(self) -> Floats:
        """Return what it and ancestry add to a null model that lacks ancestry."""
        values = self.decisions() + self.terms.null.unit * self.by_ancestry
        return self.unadjusted.levelled(values)


def _of_families(genome: Genome, left: Weighing) -> Floats:
    """Return weights for what the members of each family share of a model's residuals.

    A model cannot name its families to new people, so kinship stands in for them.
    """
    plain = Weighing(left.null)
    shared = plain.outcome - (1 - left.correlation) * left.whitened(plain.outcome, 2)
    system = System(plain, genome.scales(plain) / len(genome), plain.projected(shared))
    return np.asarray(best_linear_effects(genome, [system])[0])


def _lacking(genome: Genome, markers: TermLearner) -> list[Term]:
    """Return the additive loci that are too large for the prior, or that thinning has blurred."""

    def is_lacking(locus: Tested) -> bool:
        (row,), r2 = locus.term.members, 1.0
        if row not in genome.rows:
            near = genome.variants.beside(row, genome.rows)
            r2 = genome.features.r2(near, np.array([row])).max(initial=0)
        too_large = locus.statistic > _LARGE_SHARE * markers.null.freedom
        return bool(too_large or locus.statistic * (1 - r2) > _NOTABLE_LOSS)

    loci = (each for each in markers.terms if each.significant and each.term.form == ADDITIVE)
    return [each.term for each in loci if is_lacking(each)]


def _beside(genome: Genome, markers: TermLearner) -> list[Term]:
    """Return those, and the interactions if they explain much, which would else pass for noise."""
    joint = [each for each in markers.terms if each.significant and each.term.order > 1]
    notable = sum(each.statistic for each in joint) > _NOTABLE_SHARE * markers.null.freedom
    return _lacking(genome, markers) + [each.term for each in joint if notable]


def regressed_beside(null: NullModel, genome: Genome, markers: TermLearner) -> NullModel:
    """Return the model that the whole genome is regressed beside."""
    terms = _beside(genome, markers)
    return null.extended(markers.tester.columns(terms)) if terms else null
