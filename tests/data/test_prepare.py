"""Targets, splits, and the tables that are refused."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest

from monobench import InputError, Split, Table
from monobench.data.prepare import prepare

FRAME = pd.DataFrame({"x": range(1000), "y": np.arange(1000) / 4})


def prepare_with(columns=None, rows=1000, **options):
    """Each of `columns` is repeated to fill the table."""
    filled = {name: np.resize(pd.Series(v), 1000) for name, v in (columns or {}).items()}
    options = {"target": "y", "increasing": ["x"]} | options
    return prepare(Table(FRAME.assign(**filled).head(rows), **options))


def raw_x(prepared, part):
    feature = prepared.encoding.features[0]
    scaled = getattr(prepared.arrays, part).x[:, 0]
    return np.round(feature.low + scaled * (feature.high - feature.low)).astype(int)


@pytest.mark.parametrize(
    ("values", "positive", "ones"),
    [
        ([0, 1], None, 1),
        ([True, False], None, 0),
        (["FALSE", "true"], None, 1),
        ([0, 1], 0, 0),
        ([1, 2], 1.0, 0),
        (["bad", "good"], "Bad", 0),
        (["None", "severe"], "severe", 1),
    ],
)
def test_two_values_make_a_classification(values, positive, ones):
    prepared = prepare_with({"y": values}, positive=positive)
    assert prepared.arrays.outcome.task == "classification"
    np.testing.assert_array_equal(prepared.arrays.test.y, prepared.test_rows["x"] % 2 == ones)


def test_rows_without_a_target_are_left_out_and_counted():
    prepared = prepare_with({"y": ["no", "yes", None, "NA"]}, positive="yes")
    assert prepared.n_dropped == 500
    assert set(prepared.test_rows["x"] % 4) == {0, 1}


def test_the_target_may_stay_in_its_units():
    prepared = prepare_with(standardize_target=False)
    np.testing.assert_array_equal(prepared.arrays.test.y, prepared.test_rows["x"] / 4)


def test_codes_and_case_sensitive_categories():
    prepared = prepare_with(
        {"code": [10, 20, 30], "gene": ["AA", "Aa", "aa"]}, categorical=["code"]
    )
    levels = [feature.levels for feature in prepared.encoding.features[1:]]
    assert levels == [["10", "20", "30"], ["AA", "Aa", "aa"]]


def test_the_default_split_is_seeded_and_stratified():
    rare = {"y": [1] + [0] * 49}
    prepared = prepare_with(rare)
    parts = prepared.arrays.train, prepared.arrays.validation, prepared.arrays.test
    assert [(len(part.y), part.y.sum()) for part in parts] == [(600, 12), (200, 4), (200, 4)]
    rows = np.concatenate([raw_x(prepared, part) for part in ("train", "validation", "test")])
    assert sorted(rows) == list(range(1000))
    assert np.bincount(prepared.arrays.test_blocks).tolist() == [2] * 100
    assert prepare_with(rare).fingerprint == prepared.fingerprint
    assert prepare_with(rare, split=Split(seed=1)).fingerprint != prepared.fingerprint


@pytest.mark.parametrize("n_groups", [3, 50, 700])
def test_groups_stay_within_one_part_and_one_block(n_groups):
    prepared = prepare_with({"who": range(n_groups)}, split=Split(group="who"))
    parts = [set(raw_x(prepared, part) % n_groups) for part in ("train", "validation", "test")]
    assert sum(map(len, parts)) == n_groups
    assert prepared.encoding.columns == ["x"]
    blocks = pd.Series(prepared.arrays.test_blocks)
    assert (blocks.groupby(raw_x(prepared, "test") % n_groups).nunique() == 1).all()
    assert set(blocks) == set(range(min(100, len(parts[2]))))


def test_the_earliest_rows_train_and_the_latest_test():
    days = pd.date_range("2020", periods=1000)[::-1].strftime("%Y-%m-%d")
    prepared = prepare_with({"day": days}, split=Split(time="day", validation=0.1))
    assert set(raw_x(prepared, "train")) == set(range(300, 1000))
    assert prepared.test_rows["x"].tolist() == list(range(199, -1, -1))
    assert prepared.arrays.test_blocks.tolist() == [row // 2 for row in range(200)]


def test_validation_rows_come_from_training_when_a_column_names_none():
    prepared = prepare_with({"part": ["Train", "TEST"]}, split=Split(column="part"))
    assert prepared.test_rows["x"].tolist() == list(range(1, 1000, 2))
    assert (len(prepared.arrays.train.y), len(prepared.arrays.validation.y)) == (400, 100)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"columns": {"area": 1}, "decreasing": ["aera"]}, "no column 'aera'. Did you mean 'area'"),
        ({"decreasing": ["X"]}, "'x' cannot be both increasing and decreasing"),
        ({"ignore": ["x"]}, "'x' cannot be both increasing and ignored"),
        ({"decreasing": ["y"]}, "'y' cannot be both the target and decreasing"),
        ({"split": Split(time="x")}, "'x' cannot be both the split column and increasing"),
        ({"increasing": []}, "No column is monotone"),
        ({"columns": {"x": ["lo", "hi"]}}, r"'x' is increasing, but holds text.*\['hi', 'lo'\]"),
        ({"columns": {"x": np.nan}}, "'x' is increasing, but has no values"),
        ({"ordinal": {"x": [1, 2, 1]}}, "lists a level of column 'x' twice"),
        ({"columns": {"": 1}}, "Column 3 has no name"),
        ({"columns": {"z": 1, "z ": 2}}, "Columns 3 and 4 are both named 'z'"),
        ({"columns": {"z": [1, 2, "many"]}}, "'many' is not a number"),
        ({"columns": {"z": [1, 2, "many", "many", "many"]}}, "'many' is not a number"),
        ({"columns": {"z": ["2024-01-01", "2024-01-02", "soon"]}}, "'soon' is not a date"),
        ({"columns": {"z": [1, np.inf]}}, "'z', row .*'inf' is infinite"),
        ({"columns": {"z": [f"u{n}" for n in range(1000)]}}, "'z' looks like an id"),
        ({"columns": {"y": [1, 2, np.inf]}}, "'y', row 2: 'inf' is infinite"),
        ({"columns": {"y": ["bad", "good"]}}, "'bad' and 'good'. Set `positive`"),
        ({"columns": {"y": [1, 2]}}, "1 and 2. Set `positive`"),
        ({"columns": {"y": ["bad", "good"]}, "positive": "awful"}, "`positive` is 'awful'"),
        ({"positive": 1}, "`positive` is for a target with two values"),
        ({"columns": {"y": ["a", "b", "c"]}}, "has 3 classes"),
        ({"columns": {"y": 5}}, "only the value 5"),
        ({"rows": 19}, "Too few rows: 19"),
        ({"split": Split(test=0.001)}, "Too few rows: the split leaves 1 for test"),
        ({"split": Split(test=0.8)}, "add up to less than 1"),
        ({"split": Split(group="a", time="b")}, "only one of"),
        ({"columns": {"g": [1, 2]}, "split": Split(group="g")}, "at least 3 groups"),
        ({"columns": {"g": [1, None]}, "split": Split(group="g")}, "row 1: an empty cell"),
        ({"columns": {"p": ["train", "dev"]}, "split": Split(column="p")}, "row 1: 'dev' is not"),
    ],
)
def test_refusals(options, message):
    with pytest.raises(InputError, match=message):
        prepare_with(**options)


def test_too_many_encoded_columns_are_refused_without_allocating_them():
    codes = pd.Categorical(np.arange(10_000) % 1000)
    frame = pd.DataFrame({"x": 1.0, "y": range(10_000), **{f"c{n}": codes for n in range(11)}})
    tracemalloc.start()
    try:
        with pytest.raises(InputError, match="limits are 10,000 inputs"):
            prepare(Table(frame, "y", increasing=["x"]))
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert peak < 40e6  # encoded, it would take 440 MB
