"""A paragraph that describes a run, to paste into a paper."""

from typing import Any

from gpuga.results.records import Record


def _data(result: Record, version: str) -> str:
    data = result.data
    noun = "markers" if result.verb == "explain" else "variants"
    text = (
        f"We analysed {data.cases:,} cases and {data.controls:,} controls at {data.variants:,} "
        f"{noun} with gpuga {version}."
    )
    components = sum(name.startswith("ancestry PC") for name in data.covariates)
    adjusted = [name for name in data.covariates if not name.startswith("ancestry PC")]
    adjusted += [f"{components} principal components"] * bool(components)
    if adjusted:
        text += f" Overlap weights (Li et al. 2018) adjusted for {', '.join(adjusted)}."
    return text + ("" if data.ancestry_adjusted else " Ancestry was not adjusted for.")


def _svm(settings: dict[str, Any]) -> str:
    return (
        "BoostMode-SVM (Anekboon et al. 2010; RBF kernel on one-hot genotypes, gamma "
        f"{settings['svm.gamma']:g}, C {settings['svm.C']:g}) in "
        f"{settings['validation.folds']}-fold cross-validation"
    )


def _search(result: Record, settings: dict[str, Any]) -> str:
    text = (
        f"A genetic algorithm with a population of {settings['ga.population']:,} searched sets of "
        f"{settings['ga.min_size']} to {settings['ga.max_size']} variants, scored by the "
        f"{settings['ga.metric'].replace('_', ' ')} of {_svm(settings)}"
        + (
            ", less a charge for size that allows for likelihood-ratio evidence."
            if settings["ga.size_cost"]
            else "."
        )
    )
    if settings.get("ga.racing"):
        text += " A set could be dropped after the first folds if it was far behind the best."
    if result.folds:
        text += (
            f" Every step that used status was repeated within each of {len(result.folds)} outer "
            "training sets, whose winners predicted the people held out."
        )
    else:
        text += " The search was not validated on held-out people, so its score is optimistic."
    if test := result.permutations:
        text += (
            f" The search was repeated on {len(test.shuffled):,} shuffles of status (Besag and "
            f"Clifford 1991; p = {test.p:.3g})."
        )
    return text


def _explain(settings: dict[str, Any]) -> str:
    return (
        "Each marker was scored by its difference from a healthy reference, and a "
        f"{settings['svm.margin']}-margin linear SVM was fitted with equal class weights (Kim and "
        "Kim 2001). Its sides were split again until one class held "
        f"{settings['subgroups.purity']:.0%} of the weight or no split was left. The reference "
        f"and every fit were repeated in {settings['validation.folds']}-fold cross-validation."
    )


def methods_paragraph(result: Record) -> str | None:
    """Return the paragraph, or None for a result that needs none."""
    if result.provenance is None or result.verb == "predict":
        return None
    settings = result.provenance.settings
    sentences = [_data(result, result.provenance.versions["gpuga"])]
    if result.verb == "explain":
        sentences.append(_explain(settings))
    else:
        sentences.append(
            "Any missing calls were filled by regression on correlated variants, without regard "
            "to status."
        )
    if result.verb == "search":
        sentences.append(_search(result, settings))
    if result.verb == "evaluate":
        sentences.append(f"The given markers were assessed with {_svm(settings)}.")
    if (held := result.held_out) and held.ci:
        if result.data.families:
            sentences.append(
                "Relatives were held out together, and the interval allows for their resemblance."
            )
        sentences.append(
            f"The held-out balanced accuracy was {held.balanced_accuracy:.3f} (95% interval "
            f"{held.ci[0]:.3f} to {held.ci[1]:.3f})."
        )
    if single := result.single_scan:
        sentences.append(
            "Each variant was tested by the trend and genotypic likelihood-ratio tests; the "
            "smaller p-value was doubled and compared with Bonferroni's threshold of "
            f"{single.threshold:.1e}."
        )
    if (scan := result.pair_scan) and scan.threshold:
        test = (
            "4-degree interaction test of Wan et al. (2010)"
            if scan.statistic == "interaction"
            else "8-degree likelihood-ratio test of joint association"
        )
        sentences.append(
            f"{scan.scanned:,} of {scan.possible:,} pairs were tested by the {test}, at a "
            f"threshold of {scan.threshold:.1e}."
        )
    return " ".join(sentences)
