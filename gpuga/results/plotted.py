"""The counts behind a report's plots. None describes fewer than `SMALLEST_GROUP` people."""

import itertools
from collections.abc import Iterable, Sequence

import numpy as np

from gpuga.arrays import Floats, Status
from gpuga.notes import SMALLEST_GROUP
from gpuga.prepare.study import Study
from gpuga.results import records
from gpuga.results.patterns import level_names
from gpuga.stats.association import SingleTests
from gpuga.stats.confounders import split_in_two
from gpuga.stats.credible_sets import CredibleSet
from gpuga.stats.descriptive import interval_of_mean, trait_mean
from gpuga.stats.null_model import NullModel

_MOST_GRIDS, _MOST_REGIONS, _MOST_GROUPS = 4, 24, 400
_FLANK_BASES, _LEAST_IN_REGION, _MOST_IN_REGION = 250_000, 20, 2000


def _ancestry_groups(scores: Floats, status: Status) -> list[records.AncestryGroup]:
    """Cut the people in two again and again, so that no group lies across two clusters."""
    waiting, groups = [np.arange(len(scores))], []
    while waiting:
        members = waiting.pop()
        is_large = len(members) > max(2 * SMALLEST_GROUP, len(scores) // _MOST_GROUPS)
        if is_large and (moved := split_in_two(scores[members], SMALLEST_GROUP)).any():
            waiting += members[moved], members[~moved]
        else:
            first, second = scores[members].mean(axis=0).round(3).tolist()
            cases = int(status[members].sum())
            groups.append(records.AncestryGroup(first, second, len(members), cases))
    return groups


def ancestry_map(study: Study) -> records.AncestryMap | None:
    """Count the people on a grid of the first two components, or along the only one."""
    if study.components is None:
        return None
    scores = study.components.scores[:, :2]
    # The grid is coarse enough for most people to lie in squares that can be shown.
    squares = int(np.clip(np.sqrt(len(scores) / SMALLEST_GROUP), 4, 24))
    edges = [np.linspace(np.floor(pc.min()), np.ceil(pc.max()), squares + 1) for pc in scores.T]
    groups = _ancestry_groups(scores, study.cohort.outcome.status) if scores.shape[1] > 1 else []
    if scores.shape[1] == 1:
        scores, edges = np.c_[scores, np.zeros(len(scores))], [edges[0], np.array([-1.0, 1])]
    classes = study.cohort.outcome.classes[::-1]
    counts = np.array([np.histogramdd(scores[members], edges)[0] for members in classes], int)
    counts *= counts.sum(axis=0) >= SMALLEST_GROUP
    edge_lists = [each.tolist() for each in edges]
    cases, controls = counts.tolist()
    return records.AncestryMap(edge_lists, cases, controls, groups) if counts.any() else None


def _grid(study: Study, members: Sequence[int]) -> records.RiskGrid:
    cell_of = study.members.cells(np.array([members], np.int64))[0].astype(np.int64)
    cells = []
    tallies = study.cohort.outcome.tally(cell_of).astype(int).tolist()
    for number, (controls, cases) in enumerate(tallies):
        if cases + controls >= SMALLEST_GROUP:
            mean = trait_mean(study.cohort.response, cell_of == number)
            genotypes = [int(each) for each in np.unravel_index(number, [3] * len(members))]
            cells.append(records.RiskCell(genotypes, cases, controls, mean))
    levels = [level_names(study, member) for member in members]
    return records.RiskGrid(study.sites.ids[list(members)].tolist(), cells, levels)


def risk_grid(
    study: Study, markers: list[int], evidence: list[records.MarkerEvidence]
) -> records.RiskGrid:
    """Count cases and controls by genotype at the three markers that matter most."""
    order = np.argsort([-each.cost_of_dropping for each in evidence], kind="stable")
    return _grid(study, [markers[at] for at in order[:3]])


def interaction_grids(study: Study, sets: Iterable[Sequence[int]]) -> list[records.RiskGrid]:
    """Do the same for the first few of the `sets` that are pairs or triples."""
    drawable = (members for members in sets if len(members) in (2, 3))
    return [_grid(study, members) for members in itertools.islice(drawable, _MOST_GRIDS)]


def term_grids(study: Study, terms: list[records.TermRecord] | None) -> list[records.RiskGrid]:
    """Return the grids of the significant interactions among some terms."""
    interactions = (each for each in terms or () if each.significant and each.members[1:])
    return interaction_grids(study, (study.sites.find(each.members) for each in interactions))


def risk_groups(null: NullModel, scores: Floats, calibrated: bool) -> list[records.RiskGroup]:
    """Group people by the deciles of their held-out scores.

    `calibrated` scores are on the scale of the null model's predictor. Tied people stay together,
    since a file's order can follow the outcome.
    """
    own, scored = null.scales[-1], null.inside & ~np.isnan(scores)
    scores = scores[scored].round(6)
    group_of = np.searchsorted(np.quantile(scores, np.arange(1, 10) / 10), scores)
    observed, expected = own.unit * own.outcome.values[scored], own.unit * own.means[scored]
    predicted = own.unit * own.outcome.moments(own.predictor[scored] + scores / own.unit)[0]
    groups = []
    for members in (group_of == number for number in np.unique(group_of)):
        if (count := int(members.sum())) < SMALLEST_GROUP:
            continue
        mean = float(observed[members].mean())
        by_model = float(predicted[members].mean()) if calibrated else None
        interval = [own.unit * end for end in interval_of_mean(own.outcome[scored][members])]
        groups.append(
            records.RiskGroup(count, mean, interval, float(expected[members].mean()), by_model)
        )
    return groups


def regions(
    study: Study, tests: SingleTests, leads: list[records.Site], sets: Sequence[CredibleSet]
) -> list[records.Region]:
    """Return the surroundings of the first `leads`, wide enough for any credible `sets`."""
    variants, genes, found = study.cohort.variants, study.cohort.genes, []
    for site, credible in itertools.zip_longest(leads[:_MOST_REGIONS], sets[:_MOST_REGIONS]):
        placed = (variants.chromosomes == site.chromosome) & (variants.positions > 0)
        near = np.flatnonzero(placed & tests.usable)
        if site.position <= 0 or len(near) < 3:
            continue
        distances = abs(variants.positions[near] - site.position)
        in_set = np.isin(near, credible.rows if credible else [])
        nearest = np.sort(distances)[:_LEAST_IN_REGION]
        reach = max(_FLANK_BASES, nearest[-1], 1.5 * distances[in_set].max(initial=0))
        shown = np.lexsort((distances, ~in_set))[: min((distances <= reach).sum(), _MOST_IN_REGION)]
        near, in_set = near[np.sort(shown)], in_set[np.sort(shown)]
        positions = variants.positions[near]
        r2 = study.features.r2(near, near[variants.ids[near] == site.id])[:, 0]
        ends = int(positions.min()), int(positions.max())
        spans = genes.within(site.chromosome, *ends) if genes else []
        columns = positions.tolist(), tests.p[near].tolist(), r2.round(3).tolist()
        tracks = [records.GeneSpan(*each) for each in spans], np.flatnonzero(in_set).tolist()
        found.append(records.Region(site, *columns, *tracks))
    return found
