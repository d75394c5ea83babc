"""Copies of rows, the caveats that a table brings with it, and notes that stay few and true."""

import warnings

import numpy as np
import pandas as pd
import pytest

import replica_solver as rs

RANDOM = np.random.default_rng(0)
COINS = pd.DataFrame(RANDOM.normal(size=(60, 8)).round(3)).add_prefix("x").assign(y=RANDOM.integers(0, 2, 60))


def said(source, **options):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        rs.data.load(source, **options)
    return [str(warning.message) for warning in caught]


@pytest.mark.parametrize(
    "again", [range(60), [3], RANDOM.integers(0, 60, 200)], ids=["twice", "one", "oversampled"]
)
def test_copies_count_once(read, again):
    frame = pd.concat([COINS, COINS.iloc[list(again)]])
    dataset = read(frame.to_csv(index=False))
    assert (dataset.rows.tolist(), dataset.dropped_rows, dataset.caveats) == (list(range(60)), len(again), ())
    assert np.array_equal(dataset.X, read(COINS).X) and np.array_equal(dataset.y, read(COINS).y)
    kept = read(frame, copies="keep")
    assert (len(kept.y), kept.caveats) == (len(frame), ("test rows have copies in training",))


def test_copies_among_gaps_and_groups_and_in_arrays(read):
    frame = pd.concat([COINS.assign(x0=COINS.x0.mask(COINS.index == 0))] * 2)
    dataset = read(frame, groups=np.arange(120) % 60 // 20)
    assert (dataset.rows.tolist(), np.bincount(dataset.groups).tolist()) == (list(range(1, 60)), [19, 20, 20])
    assert len(read(np.tile(read(COINS).X, (2, 1)), np.tile(COINS.y, 2)).y) == 60


@pytest.mark.parametrize(
    ("levels", "columns", "rows"), [(2, 3, 200), (2, 10, 500), (5, 4, 300), (10, 5, 2000)]
)
def test_copies_that_chance_explains_stay(read, levels, columns, rows):
    for seed in range(3):
        rng = np.random.default_rng(seed)
        X = rng.integers(0, levels, (rows, columns))
        y = X.sum(axis=1) + rng.normal(size=rows) > columns * (levels - 1) / 2
        distinct = len(np.unique(np.c_[X, y], axis=0))
        assert len(read(X, y.astype(int), copies="once").y) == distinct < rows
        assert (len((dataset := read(X, y.astype(int))).y), dataset.caveats) == (rows, ())


@pytest.mark.parametrize(("levels", "columns", "rows"), [(4, 3, 1000), (2, 10, 500), (10, 4, 2000)])
def test_a_target_without_noise_keeps_its_chance_copies_and_loses_planted_ones(read, levels, columns, rows):
    rng = np.random.default_rng(0)
    X = rng.integers(0, levels, (rows, columns))
    assert len(read(X, X @ rng.normal(size=columns)).y) == rows
    assert len(read(np.tile(X, (2, 1)), np.tile(rng.normal(size=rows), 2)).y) == rows
    sparse = np.unique(rng.integers(0, 30, (200, 3)), axis=0)
    assert len(read(np.tile(sparse, (2, 1)), np.tile(sparse @ rng.normal(size=3), 2)).y) == len(sparse)


@pytest.mark.parametrize(("levels", "columns"), [(2, 6), (4, 3), (12, 2)])
def test_categories_that_come_one_hot_encoded_keep_their_copies_too(read, levels, columns):
    codes = np.random.default_rng(0).integers(0, levels, (1000, columns))
    X, y = np.eye(levels)[codes].reshape(1000, -1), 1 * (codes.sum(axis=1) > columns * (levels - 1) / 2)
    for features in (codes, X, (X - X.mean(axis=0)) / X.std(axis=0)):
        assert len(read(features, y).y) == 1000
    wide = np.eye(levels)[np.random.default_rng(0).integers(0, levels, (60, 30))].reshape(60, -1)
    assert len(read(np.tile(wide, (2, 1)), np.tile(y[:60], 2)).y) == 60


def test_the_public_tables_with_copies_stay_whole(shared_data):
    sizes = {"wisconsin.csv": 683, "spambase.csv": 4601, "practice/mammography.csv": 11183}
    assert {name: len(rs.data.load(shared_data / name).y) for name in sizes} == sizes
    assert len(rs.data.load(shared_data / "practice/titanic.csv", target="survived").y) == 712


def test_routine_conversions_take_one_line(read):
    texts = {f"t{j}": RANDOM.choice(["u", "v", "w"], 60) for j in range(12)}
    frame = COINS.assign(**texts, same=1, none=np.nan)
    [line] = said(frame, target="y")
    assert "one-hot encoding (12 columns)" in line and "data show" in line
    assert sum("One-hot" in note for note in rs.data.show(frame, target="y")["notes"]) == 12


def test_the_column_that_lacks_most_is_named_first():
    gaps = {f"x{j}": COINS[f"x{j}"].mask(COINS.index == j) for j in range(7)}
    frame = COINS.assign(**gaps, x7=COINS.x7.mask(COINS.index >= 35))
    [note] = [note for note in said(frame) if note.startswith("Dropped 32 rows")]
    assert "missing value in 'x7' (25), " in note and "--ignore x7 keeps 25" in note
    assert len(rs.data.load(frame, ignore="x7").y) == 28 + 25


def test_filling_is_advised_only_where_it_brings_rows_back(refusal):
    last = COINS.index >= 50
    assert "fill" not in " ".join(said(COINS.assign(x0=COINS.x0.mask(last), y=COINS.y.mask(last))))
    remarks = [f"a remark, number {k}" if k % 3 == 0 else None for k in range(60)]
    message = refusal(
        COINS.assign(
            x0=COINS.x0.mask(COINS.index % 6 == 0), x1=COINS.x1.mask(COINS.index % 6 == 3), y=remarks
        )
    )
    assert "another --target" in message and "fill" not in message


def test_copies_that_differ_by_rounding_count_once_and_small_differences_beside_an_outlier_do_not():
    random = np.random.default_rng(0)
    X, y = random.normal(size=(60, 5)), random.normal(size=60)
    rounded = np.vstack([X, X * (1 + 3e-16 * random.normal(size=X.shape))])
    K = np.exp(-((rounded[:, None] - rounded) ** 2).sum(axis=2) / 10)
    with pytest.warns(rs.ReplicaWarning, match="Dropped 60 rows of 120 as copies"):
        doubled = rs.data.estimate(K, np.tile(y, 2), kernel="precomputed")
    assert doubled.error == pytest.approx(rs.data.estimate(K[:60, :60], y, kernel="precomputed").error)
    assert len(rs.data.load(np.append(X[:, 0], 1e16)[:, None], np.arange(61) % 2).y) == 61
