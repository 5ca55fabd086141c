"""Other ways to choose a set of variants. Each holds its chance of a false one to 5%, if it can."""

import itertools
import random
import subprocess
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import special, stats
from sklearn.linear_model import LogisticRegression
from sklearn.svm import SVC

from benchmarks.null_cohorts import write_bed

ALPHA, LINKED_R2 = 0.05, 0.05


def balanced_accuracy(status, predictions):
    return ((predictions[status == 1] == 1).mean() + (predictions[status == 0] == 0).mean()) / 2


def standardised(genotypes):
    return (genotypes - genotypes.mean(axis=0)) / genotypes.std(axis=0).clip(1e-9)


def critical_z(genotypes):
    return -special.ndtri(ALPHA / 2 / genotypes.shape[1])


def clumped(genotypes, ranked_sets):
    """Return the members of the sets that are not in LD with a better one."""
    columns, kept = standardised(genotypes), []
    for members in ranked_sets:
        if not ((columns[:, kept].T @ columns[:, members] / len(columns)) ** 2 > LINKED_R2).any():
            kept += members
    return kept


def trend_test(genotypes, status, size, seed):
    """Armitage's test at Bonferroni's threshold, clumped."""
    z = abs(standardised(genotypes).T @ standardised(status)) / np.sqrt(len(status))
    return clumped(genotypes, [[at] for at in np.argsort(-z) if z[at] > critical_z(genotypes)])


def lasso(genotypes, status, size, seed):
    """At the penalty that lets a variant in for 5% of null cohorts."""
    penalty = critical_z(genotypes) * status.std() * np.sqrt(len(status))
    model = LogisticRegression(alpha=penalty, l1_ratio=1, solver="liblinear", intercept_scaling=100)
    return np.flatnonzero(model.fit(standardised(genotypes), status).coef_).tolist()


def forward_search(genotypes, status, size, seed):
    """Stepwise logistic regression, by score tests at Bonferroni's threshold."""
    columns, chosen = standardised(genotypes), []
    while True:
        design = np.c_[np.ones(len(status)), columns[:, chosen]]
        fitted = LogisticRegression(alpha=1e-9, fit_intercept=False).fit(design, status)
        risks = fitted.predict_proba(design)[:, 1]
        root = np.sqrt(risks * (1 - risks))[:, None]
        left = root * (columns - design @ np.linalg.lstsq(root * design, root * columns)[0])
        z = abs(left.T @ ((status - risks) / root[:, 0])) / np.linalg.norm(left, axis=0).clip(1e-3)
        if z.max() <= critical_z(genotypes):
            return chosen
        chosen.append(int(z.argmax()))


def plink_boost(genotypes, status, size, seed):
    """The pairs that pass Bonferroni's threshold, clumped."""
    threshold = ALPHA / special.comb(genotypes.shape[1], 2)
    with tempfile.TemporaryDirectory() as folder:
        prefix = write_bed(folder, genotypes, status).with_suffix("")
        flags = f"--fast-epistasis boost --epi1 {threshold} --allow-no-sex --threads 1 --silent"
        subprocess.run(["plink1.9", "--bfile", prefix, "--out", prefix, *flags.split()], check=True)
        pairs = pd.read_csv(Path(f"{prefix}.epi.cc"), sep=r"\s+").sort_values("P")
    named = pairs.loc[pairs["P"] < threshold, ["SNP1", "SNP2"]].to_numpy()
    return clumped(genotypes, [[int(name[3:]) - 1 for name in pair] for pair in named])


def mdr(genotypes, status, size, seed):
    """The best set of one, two and three; of those, the most significant table, if any is."""
    from mdr import MDR

    def accuracy(loci):
        calls = genotypes[:, list(loci)]
        return balanced_accuracy(status, MDR().fit(calls, status).transform(calls).ravel())

    def adjusted_p(loci):
        table = pd.crosstab(genotypes[:, list(loci)] @ 3 ** np.arange(len(loci)), status)
        return 3 * special.comb(len(columns), len(loci)) * stats.chi2_contingency(table).pvalue

    columns = range(genotypes.shape[1])
    leaders = (max(itertools.combinations(columns, count), key=accuracy) for count in (1, 2, 3))
    best = min(leaders, key=adjusted_p)
    return list(best) if adjusted_p(best) < ALPHA else []


def multisurf(genotypes, status, size, seed):
    """It has no test, so it is told the size."""
    from skrebate import MultiSURF

    model = MultiSURF(n_features_to_select=size).fit(genotypes.astype(float), status)
    return model.top_features_[:size].tolist()


def genetic_opt(genotypes, status, size, seed):
    """It is told the size, and scores as many sets as IFGA does at the least: 300 x 41."""
    from sklearn_genetic import GAFeatureSelectionCV

    random.seed(seed)
    np.random.seed(seed)  # noqa: NPY002 - the peer draws from the global generator
    # Each of its generations breeds twice its population.
    search = GAFeatureSelectionCV(
        SVC(class_weight="balanced"), cv=3, scoring="balanced_accuracy", population_size=150,
        generations=41, max_features=size, verbose=False,
    )  # fmt: skip
    return np.flatnonzero(search.fit(genotypes, status).support_).tolist()
