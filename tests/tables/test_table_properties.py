"""Random tables in random dialects come back exactly, and damaged files never give a traceback."""

import contextlib
import csv
import gzip
import io
import random

import numpy as np
import pandas as pd
import pytest

from replica_solver import InputError

NAMES = ["age", "Größe", "net income", "x1", "rate, %", "T (°C)", 'say "so"', "b_2", "pH", "a;b"]
WORDS = ["red", "dark blue", "grün", "a, b", 'the "one"']
LABELS = [("no", "yes"), ("0", "1"), ("2", "4"), ("-1", "+1"), ("FALSE", "TRUE"), ("benign", "Malignant")]


def random_column(rng, rows):
    """Numbers as Python writes them, with commas between thousands."""
    form, scale = rng.choice(
        [("{:,.0f}", 50), ("{:,.2f}", 1e5), ("{:.3f}", 5), ("{:.4e}", 1e-7), ("{!r}", 1)]
    )
    while len(set(cells := [form.format(rng.gauss(0, scale)) for _ in range(rows)])) < 4:
        pass
    return cells


def random_file(rng):
    """The bytes of a file, and the X and y that it holds."""
    rows, width = rng.choice([6, 9, 25, 90]), rng.randint(1, 6)
    delimiter, decimal = rng.choice(",;\t| "), rng.choice(".,")
    thousands = rng.choice(["", "", "'", ",."[decimal == ","], " " * (delimiter != " ")])
    marks = str.maketrans({".": decimal, ",": thousands})

    numbers = [random_column(rng, rows) for _ in range(width + 1)]
    numbers[0] = [f"{rng.gauss(0, 3):.2f}" for _ in range(rows)]  # two decimals settle the decimal mark
    values = [[float(cell.replace(",", "")) for cell in column] for column in numbers]
    columns = [[cell.translate(marks) for cell in column] for column in numbers]
    if rng.random() < 0.3:
        words = rng.sample(WORDS, 2)
        columns.insert(width, [words[i % 2] for i in range(rows)])
        values.insert(width, [float(word == max(words)) for word in columns[width]])
    if rng.random() < 0.5:
        labels, signs = rng.choice(LABELS), [0, 1, 0, 1, *rng.choices([0, 1], k=rows - 4)]
        columns[-1], values[-1] = [labels[s] for s in signs], [2.0 * s - 1 for s in signs]
    table = [list(row) for row in zip(*columns, strict=True)]
    values = np.transpose(values)

    if rng.random() < 0.3:
        row = rng.randrange(4, rows)
        table[row][0] = rng.choice(["?", "NA", "n/a", "NaN", "-", *[""] * (delimiter != " ")])
        values = np.delete(values, row, axis=0)
    if rng.random() < 0.75:
        table.insert(0, rng.sample(NAMES, len(columns)))
        if rng.random() < 0.25 and delimiter != " ":
            table = [[str(i or ""), *row] for i, row in enumerate(table)]
    if rng.random() < 0.2 and delimiter != " ":
        gap = rng.randint(1, len(table[0]))
        table = [[*row[:gap], "", *row[gap:]] for row in table]
    for _ in range(rng.choice([0, 0, 2])):
        table.insert(rng.randint(0, len(table)), [])

    text, end = io.StringIO(), rng.choice(["\n", "\r\n", "\r"])
    text.write(rng.choice(["", "", f"Measurements{end}{end}", f"# exported on 3 May, by hand{end}"]))
    quoting = rng.choice([csv.QUOTE_MINIMAL, csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
    csv.writer(text, delimiter=delimiter, quoting=quoting, lineterminator=end).writerows(table)
    content = text.getvalue().encode(rng.choice(["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "cp1252"]))
    return gzip.compress(content) if rng.random() < 0.1 else content, values[:, :-1], values[:, -1]


@pytest.mark.parametrize("batch", range(2))
def test_random_dialects(read, batch):
    for seed in range(100 * batch, 100 * (batch + 1)):
        content, X, y = random_file(random.Random(seed))
        data = read(content)
        assert (data.X.tolist(), data.y.tolist()) == (X.tolist(), y.tolist()), f"seed {seed}"


def sample_file(kind, rng):
    if kind == "text":
        return random_file(rng)[0]
    if kind == "arff":
        header = "@relation r\n@attribute 'a b' real\n@attribute k {u,'v w'}\n@attribute y {no,yes}\n@data\n"
        return (header + "1.5,u,no\n?,u,yes\n2,'v w',yes\n{0 3,2 yes}\n4,u,no\n").encode()
    if kind == "libsvm":
        return b"+1 1:0.5 3:-1\n-1 2:2 # remark\n+1 1:1e-3 2:4\n-1 3:7\n"
    values, buffer = np.arange(18.0).reshape(6, 3) ** 1.5, io.BytesIO()
    if kind == "npy":
        np.save(buffer, values)
    elif kind == "npz":
        np.savez_compressed(buffer, X=values, y=values[:, 0])
    else:
        pd.DataFrame(values).to_excel(buffer, engine={"xlsx": "openpyxl", "ods": "odf"}[kind])
    return buffer.getvalue()


PIECES = [
    *(bytes([character]) for character in b"\"',;\t \n\r\0#%:{}?-.e\xff"),
    *(b"9" * 400, b"1e999", b"1e308", b"nan", b"True", b"\n" * 5, b'""', "−²".encode(), b"99999999999:1"),
]


def damaged(content, rng):
    if rng.random() < 0.25:
        return content[: rng.randrange(len(content))]
    for _ in range(rng.choice([1, 1, 3, 10])):
        at = rng.randrange(len(content) + 1)
        piece = rng.choice([b"", rng.choice(PIECES), rng.randbytes(1), content[at : at + 30]])
        content = content[:at] + piece + content[at + rng.choice([0, 1, 1, 20]) :]
    return content


@pytest.mark.parametrize(
    ("kind", "count"),
    [("text", 250), ("arff", 150), ("libsvm", 100), ("npy", 60), ("npz", 60), ("xlsx", 8), ("ods", 8)],
)
def test_damaged_files_give_a_table_or_a_message(read, kind, count):
    refused = count
    for seed in range(count):
        rng = random.Random(seed)
        with contextlib.suppress(InputError):
            data = read(damaged(sample_file(kind, rng), rng))
            refused -= 1
            assert np.isfinite(data.X).all() and np.isfinite(data.y).all()
            assert data.X.shape == (len(data.y), len(data.feature_names))
    assert refused
