"""The table of Anekboon et al. (2010), rerun: published, as the paper computed it, and held out.

"As the paper" chooses SNPs on everyone and then cross-validates them. "Shuffled" does the same
after shuffling the labels. The paper's 0.5 is read as gamma, and as sigma (gamma = 2). A
scikit-learn forest stands in for its optimum random forest. The thalassaemia data are not public:
that cohort is SIMULATED, with their shape, LD and two weak main effects.
"""

from dataclasses import replace

import numpy as np

import gpuga
from benchmarks.common import DATA, in_parallel, options, report
from gpuga.prepare.imputation import Imputation
from gpuga.stats.case_control import CaseControl
from gpuga.stats.folds import cross_validation
from gpuga.stats.simple_models import most_important, trees

PUBLISHED = {
    "Crohn": {"IFGA": (8, 71.06), "forest": (8, 57.88), "CART": (8, 63.31)},
    "thalassaemia (simulated)": {"IFGA": (6, 71.57), "forest": (6, 54.27), "CART": (6, 69.38)},
}


def cohort_of(study, shuffled):
    if study == "Crohn":
        cohort = gpuga.read(DATA / "crohn/crohn.bed")
    else:
        shape = {"samples": 503, "variants": 835, "case_fraction": 305 / 503, "ld": 0.7}
        cohort = gpuga.simulate(**shape, interactions=0, main_effects=2).cohort
    return (
        replace(cohort, status=np.random.default_rng(0).permutation(cohort.status))
        if shuffled
        else cohort
    )


def search(study, gamma, shuffled, patience):
    preset = "paper_crohn" if study == "Crohn" else "paper_thalassemia"
    settings = {
        "svm": {"gamma": gamma},
        "ga": {"patience": patience},
        "validation": {"outer_folds": 0 if shuffled else 5},
    }
    return gpuga.search(cohort_of(study, shuffled), preset=preset, threads=1, **settings)


def tree_accuracy(study, forest, shuffled):
    cohort = cohort_of(study, shuffled)
    status, size = cohort.status, PUBLISHED[study]["CART"][0]
    calls = Imputation(cohort.calls, cohort.variants).features.calls(slice(None))
    weights = CaseControl(status).balanced(np.ones(len(status)))
    calls = calls[:, most_important(forest, size, calls, CaseControl(status), weights, 0)]
    right = 0
    for held in cross_validation(CaseControl(status), 10, (0, 0)).fold == np.arange(10)[:, None]:
        decisions = trees(
            forest, size, calls[~held], CaseControl(status[~held]), weights[~held], calls[held], 0
        )
        right += ((decisions >= 0) == status[held]).sum()
    return right / len(status)


def row(study, method, published, size, as_paper, shuffled, held_out):
    return {
        "study": study,
        "method": method,
        "published (SNPs)": f"{published[1]:.1f} ({published[0]})",
        "as the paper (SNPs)": f"{100 * as_paper:.1f} ({size})",
        "shuffled": f"{100 * shuffled:.1f}",
        "held out": f"{100 * held_out.accuracy:.1f}",
        "held out, balanced": "{:.1f} ({:.1f} to {:.1f})".format(
            *np.multiply(100, [held_out.balanced_accuracy, *held_out.ci])
        ),
    }


def main():
    given = options(__doc__, studies=list(PUBLISHED), patience=300, workers=2)
    if unknown := set(given.studies) - set(PUBLISHED):
        raise SystemExit(f"--studies takes {list(PUBLISHED)}; received {sorted(unknown)}.")
    jobs = [
        (study, gamma, shuffled, given.patience)
        for shuffled in (False, True)
        for study in given.studies
        for gamma in (0.5, 2)
    ]
    results = dict(
        zip((job[:3] for job in jobs), in_parallel(search, jobs, given.workers), strict=True)
    )
    rows = []
    for study in given.studies:
        for gamma in 0.5, 2:
            real, shuffled = results[study, gamma, False], results[study, gamma, True]
            scores = len(real.markers), real.search_score.accuracy, shuffled.search_score.accuracy
            rows.append(
                row(study, f"IFGA, gamma {gamma}", PUBLISHED[study]["IFGA"], *scores, real.held_out)
            )
        for method, name in ("forest", "random_forest"), ("CART", "cart"):
            scores = [
                tree_accuracy(study, method == "forest", shuffled) for shuffled in (False, True)
            ]
            published = PUBLISHED[study][method]
            rows.append(
                row(
                    study,
                    method,
                    published,
                    published[0],
                    *scores,
                    results[study, 0.5, False].baselines[name],
                )
            )
    print("Accuracy in percent.")
    report(given.json, paper=rows)


if __name__ == "__main__":
    main()
