"""The store of calls, against arithmetic on the unpacked matrix."""

import ast
import hashlib
import pickle
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import gpuga
from gpuga.genotypes import Calls, CallsBuilder, Features, as_called, with_modes
from gpuga.kernels.genotypes.dosages import UNIT

shapes = given(seed=st.integers(0, 999), people=st.integers(1, 200))
seeded = settings(max_examples=20, deadline=None, derandomize=True)
equal = np.testing.assert_array_equal


def random_calls(seed, people, variants=9):
    rng = np.random.default_rng(seed)
    counts = rng.integers(-1, 3, (variants, people))
    counts[4] = counts[4].clip(0)
    return rng, counts


def filled_in_place(counts):
    """Return calls whose memory holds a 1 wherever they are missing, and those features."""
    calls = Calls.of(counts)
    features = with_modes(calls, np.ones(len(counts), int), overwrite=True)
    return as_called(features, calls), features


@pytest.mark.parametrize("store", [Calls.of, lambda counts: filled_in_place(counts)[0]])
@seeded
@shapes
def test_counts_equal_naive_ones(store, seed, people):
    rng, counts = random_calls(seed, people)
    calls, flags = store(counts), counts[:, :, None] == np.arange(3)
    shape = 3, people
    for weights, slack in (rng.random(shape), 0.005), (rng.integers(13, size=shape), 0):
        expected = np.einsum("vpg,wp->vwg", flags, weights)
        np.testing.assert_allclose(calls.counts(weights), expected, rtol=0, atol=slack)
    sets = rng.integers(len(counts), size=(5, 3))
    cells = np.einsum("spa,spb,spc,wp->swabc", *flags[sets.T], weights)
    equal(calls.cell_counts(sets, weights), cells.reshape(5, 3, 27))
    equal(calls.totals(), flags.sum(axis=1))
    equal(calls.missing_by_sample(), (counts < 0).sum(axis=0))
    equal(calls.gaps.sums(1.0 * weights), (counts < 0) @ weights.T)


@pytest.mark.parametrize("store", [Calls.of, lambda counts: filled_in_place(counts)[0]])
@seeded
@shapes
def test_selections_equal_naive_ones_and_leave_the_store_as_it_was(store, seed, people):
    rng, counts = random_calls(seed, people)
    calls, some = store(counts), rng.random(len(counts)) < 0.5
    chosen, rows = rng.integers(-1, people, 70), rng.integers(-1, len(counts), 5)
    equal(calls.with_samples(chosen).unpacked(), np.where(chosen < 0, -1, counts[:, chosen]))
    equal(calls.with_variants(rows).unpacked(), np.where(rows[:, None] < 0, -1, counts[rows]))
    equal(calls.without(some).unpacked(), counts[~some])
    equal(
        calls.recoded(some).unpacked(), np.where(some[:, None] & (counts >= 0), 2 - counts, counts)
    )
    equal(Calls.joined([calls[5:], calls[rows]]).unpacked(), np.r_[counts[5:], counts[rows]])
    equal(pickle.loads(pickle.dumps(calls)).unpacked(), counts)


def test_filling_in_place_changes_no_checksum():
    _, counts = random_calls(0, 70)
    calls, features = filled_in_place(counts)
    digests = [hashlib.sha256() for _ in range(3)]
    for each, digest in zip([Calls.of(counts), calls, features], digests, strict=True):
        each.feed(digest)
    assert digests[0].digest() == digests[1].digest() != digests[2].digest()
    equal(features.unpacked(), abs(counts))
    assert np.shares_memory(calls.planes, features.planes)


@pytest.mark.parametrize(
    "step",
    [
        lambda calls: calls.recoded([0], overwrite=True),
        lambda calls: calls.without(np.arange(9) < 2, overwrite=True),
        lambda calls: calls.with_samples(np.arange(5), overwrite=True),
    ],
)
def test_no_one_sees_a_store_change(step):
    counts = abs(random_calls(0, 70)[1])
    calls = Calls.of(counts)
    memory, part = calls.planes, calls[:3]
    with pytest.raises(ValueError, match="read-only"):
        memory[0] = 0
    assert np.shares_memory(step(calls).planes, memory)
    with pytest.raises(RuntimeError, match="overwritten"):
        calls.unpacked()
    equal(part.unpacked(), counts[:3])

    shared = Calls.of(counts)
    features = Features.complete(shared)
    step(shared), step(features)
    equal(features.unpacked(), counts)
    equal(shared.unpacked(), counts)


@pytest.mark.parametrize("in_memory", [2**30, 0])
def test_dosages_follow_their_calls(in_memory, monkeypatch):
    monkeypatch.setattr("gpuga.genotypes.room.MOST_IN_MEMORY", in_memory)
    rng, counts = random_calls(1, 100)
    uncertain = (rng.random(counts.shape) < 0.3) & (np.arange(9) >= 4)[:, None] & (counts >= 0)
    departures = (uncertain * np.where(counts == 2, -UNIT // 4, UNIT // 4)).astype(np.int16)
    builder = CallsBuilder(*counts.shape)
    builder.put(slice(4, 9), Calls.of(counts[4:], departures[4:]))
    builder.put(np.arange(4), Calls.of(counts[:4]))
    kept, people = np.arange(9) != 2, rng.permutation(100)[:80]
    calls = builder.finished().without(~kept, overwrite=True).with_samples(people, overwrite=True)
    flags, doubts = counts[kept][:, people, None] == np.arange(3), uncertain[kept][:, people, None]
    found = calls.counts_by_certainty(calls, np.ones((1, 80)))[:, :, 0]
    equal(found, [(flags & ~doubts).sum(axis=1), (flags & doubts).sum(axis=1)])
    dosages = (counts + departures / UNIT)[kept][:, people]
    equal(calls.recoded([5]).as_dosages([5]), np.where(dosages < 0, -1, 2 - dosages)[[5]])
    equal(calls.with_variants(np.array([6, -1])).as_dosages(), [dosages[6], [-1] * 80])
    equal(Calls.joined([calls, Calls.of(counts[:1, :80])]).as_dosages(), [*dosages, counts[0, :80]])
    assert calls.imputed
    assert not Calls.of(counts).imputed


def test_a_count_above_two_never_reaches_the_kernel():
    with pytest.raises(ValueError, match="above 2"):
        Calls.of(np.array([[0, 3]], np.int8))


def test_features_have_no_missing_call():
    for counts in np.array([[0, -1]]), np.array([[0, np.nan]]):
        with pytest.raises(ValueError, match="missing"):
            Features.of(counts)
        with pytest.raises(ValueError, match="missing"):
            Features.complete(Calls.of(counts))


def test_only_the_store_and_the_kernels_touch_a_plane():
    """The import contracts guard the modules, and this the attributes that lead to the bits."""
    package, touched = Path(gpuga.__file__).parent, set()
    for path in package.rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.Attribute) and {"plane", "planes"} & set(node.attr.split("_")):
                touched.add(path.relative_to(package).parts[0])
    assert touched - {"kernels"} == {"genotypes"}


@pytest.mark.parametrize("most_r2", [0.2, 0.9])
def test_a_large_cohort_is_pruned_as_if_every_r2_were_exact(most_r2):
    rng = np.random.default_rng(0)
    counts = rng.binomial(2, np.geomspace(0.001, 0.5, 30).repeat(5)[:, None], (150, 6000))
    for at in np.flatnonzero(np.arange(150) % 5):
        counts[at] = np.where(rng.random(6000) < rng.uniform(0.3, 1.1), counts[at - 1], counts[at])
    r2, kept = np.corrcoef(counts) ** 2, []
    for at in range(150):
        kept += [at] * (not (r2[at, kept] > most_r2).any())
    assert len(kept) < 140
    assert Features.of(counts).prune(np.arange(150), most_r2).tolist() == kept
