import csv
import gzip
import io
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import centroda
from command_line_cases import (
    CLEAN,
    FIT,
    FRAME,
    LABELS,
    LINES,
    X,
    assert_predicts_as_python,
    with_line,
    write,
)
from command_line_cases import run as run

pytest.importorskip("pyarrow")


DIALECTS = {
    "clean": CLEAN,
    "semicolons": CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "byte-order mark": "\ufeff" + CLEAN,
    "crlf": CLEAN.replace("\n", "\r\n"),
    "quotes": FRAME.to_csv(index=False, quoting=csv.QUOTE_ALL),
    "blank lines": "\n\n" + CLEAN.replace("\n", "\n\n") + "  \n,,,\n",
    "spaces": CLEAN.replace(",", " , "),
    "title": "Survey of 2024\n\n" + CLEAN,
    "padded title": "Survey,,,\n,,,\n" + CLEAN,
    "title that names the label": "Predict,kind\n" + CLEAN,
    "title with a comma": "Survey, second round\n" + CLEAN.replace(",", ";"),
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "no final newline": CLEAN.rstrip(),
    "bars": CLEAN.replace(",", "|"),
    "old Mac line ends": CLEAN.replace("\n", "\r"),
    "mixed line ends": CLEAN.replace("\n", "\r\n", 9).replace("é\n", "é\r"),
    "spaces around quotes": FRAME.to_csv(index=False, quoting=csv.QUOTE_ALL).replace(",", " , "),
    "no-break spaces": CLEAN.replace(",", "\u00a0,").replace("kind", "kind\u202f"),
    "separate accents": CLEAN.replace("é", "e\u0301", 4),
    "typographic minus": CLEAN.replace("-", "\u2212"),
    "separators after the rows only": CLEAN.replace("\n", ",\n").replace("kind,", "kind"),
    "separator after the header only": CLEAN.replace("kind", "kind,"),
    "label in capitals": CLEAN.replace("kind", "KIND"),
    "Excel's separator line": "sep=;\n" + CLEAN.replace(",", ";"),
}


@pytest.mark.parametrize("dialect", DIALECTS)
def test_csv_dialects_read_as_the_clean_file(run, dialect):
    write(DIALECTS[dialect])
    run(*FIT)
    assert centroda.load("model").feature_names_in_.tolist() == ["a", "b c", "D"]
    assert_predicts_as_python(run, "data.csv", LABELS)


@pytest.mark.parametrize(
    ("text", "encoding", "option"),
    [
        (CLEAN.replace(",", ";").replace(".", ","), "utf-8", ["--decimal-comma"]),
        (CLEAN, "latin-1", ["--encoding", "latin-1"]),
        (CLEAN, "utf-16", ["--encoding", "utf-16"]),
        (CLEAN, "utf-16-be", ["--encoding", "utf-16-be"]),
        (CLEAN, "mac_roman", ["--encoding", "mac_roman"]),
        (CLEAN.replace(",", ":"), "utf-8", ["--separator", ":"]),
        (FRAME.to_csv(), "utf-8", ["--ignore", ""]),
        (FRAME.assign(note="two\nlines").to_csv(index=False), "utf-8", ["--ignore", "note"]),
    ],
    ids=["decimal comma", "latin-1", "utf-16", "no mark", "mac", "colons", "index", "notes"],
)
def test_an_ambiguous_file_names_the_option_that_reads_it(run, text, encoding, option):
    write(text, encoding=encoding)
    assert option[0] in run.error(*FIT)
    run(*FIT, *option)
    assert_predicts_as_python(run, "data.csv", LABELS, *option)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (with_line(4, "1,,3,NA"), "Row 4, column 'b c' is empty"),
        (with_line(4, "1,2,3,"), "Row 4, column 'kind' is empty"),
        (with_line(4, "1,2"), "Row 4 has fewer cells"),
        (with_line(5, "1,2,n/a,NA"), "Row 5, column 'D' holds 'n/a'"),
        ("Title\n\n" + with_line(5, "\nnan,2,3,NA"), "Row 5, column 'a' holds 'nan'"),
        (with_line(5, "1e999,2,3,NA"), "Row 5, column 'a' holds '1e999'"),
        (with_line(1, "1,2,3,NA,5"), "Row 1 has more cells"),
        (with_line(30, "1,2,3,NA,5"), "Row 30 has more cells"),
        (with_line(30, '1,2,3,"NA'), "quote"),
        (with_line(0, "a,a,D,kind"), "2 columns 'a'"),
        (with_line(0, "a,b,D,kinds"), "Did you mean 'kinds'"),
        (with_line(0, "a,Kind,D,KIND"), "2 columns 'KIND', 'Kind'"),
        (with_line(3, '1,2,3,"NA'), "Line 4 opens a quote"),
        (with_line(0, 'a,"b,D,kind'), "Line 1 opens a quote"),
        (with_line(3, '1,2,3,"NA" or not'), "Line 4 opens a quote"),
        (with_line(9, "  \n\n1,2"), "Row 9 has fewer cells"),
        (with_line(5, '"1,234.5",2,3,NA'), "separator of thousands"),
        ("\n".join([*LINES[1:9], LINES[0], *LINES[9:]]), "above the header"),
        ("\n".join(LINES[1:]), "--no-header"),
        (CLEAN * 2, "Row 31 repeats the header"),
        (CLEAN + "1,2,3,NA\n" * 100 + CLEAN, "Row 131 repeats the header"),
        (LINES[0], "no rows"),
        ("", "empty"),
        ("kind\nx\ny\n", "no column left"),
        ("a,kind\n1,x\n2,x\n", "only one class"),
        ("a,kind\n" + "".join(f"{k},{k / 4}\n" for k in range(30)), "measurement"),
    ],
    ids=lambda value: value[:25] if "\n" not in value else "",
)
def test_bad_csv_is_refused_with_its_place(run, text, cause):
    write(text)
    assert cause in run.error(*FIT)
    assert not Path("model").exists()


def test_a_long_row_far_down_is_not_dropped(run):
    write("a,kind\n" + "1,x\n2,y\n" * 20000 + "3,x,y\n")
    assert "Row 40001 has more" in run.error(*FIT)


@pytest.mark.parametrize("columns", [["kind", "D", "a", "b c"], ["D", "id", "b c", "a"]])
def test_columns_are_matched_by_name(run, columns):
    run(*FIT)
    FRAME.assign(id="x", kind="")[columns].to_csv("other.csv")
    assert_predicts_as_python(run, "other.csv", LABELS)
    FRAME.drop(columns="a").to_csv("other.csv")
    assert "no column 'a'" in run.error("predict", "model", "other.csv")


def test_labels_come_back_as_the_same_text(run):
    labels = ["007", "7", "7.0", "NA", "é", "=1+1", "#N/A", 'a,"b"', "'x'", "TRUE", "MARCH1", "-"]
    pd.DataFrame({"kind": labels, "a": range(len(labels))}).to_csv("data.csv", index=False)
    run(*FIT)
    assert run.rows("predict", "model", "data.csv") == [[text] for text in ["kind", *labels]]
    escaped = [text if text in ("NA", "é") else f"'{text}" for text in labels]
    assert run.rows("predict", "model", "data.csv", "--spreadsheet") == [
        [text] for text in ["\ufeffkind", *escaped]
    ]


def test_a_file_name_is_not_a_pattern(run):
    Path("year=2024").mkdir()
    write(with_line(4, "bad"), "year=2024/it's1.csv.gz")
    Path("year=2024/it's[1].csv.gz").write_bytes(gzip.compress(CLEAN.encode()))
    run("fit", "year=2024/it's[1].csv.gz", *FIT[2:])
    assert_predicts_as_python(run, "data.csv", LABELS)


def test_rows_are_read_as_written_or_refused(run):
    """Whatever the cells hold, the oracle is the csv module in its strict mode."""
    run(*FIT)
    rng = np.random.default_rng(0)
    outcomes = set()
    for _ in range(150):
        notes = ["".join(rng.choice([*'ab ,;"\n'], rng.integers(5))) for _ in range(3)]
        frame = FRAME[:3].assign(note=notes)
        text = frame.to_csv(index=False, lineterminator="\n")
        if rng.random() < 0.5:  # one mark more
            place = rng.integers(text.index("\n") + 1, len(text))
            text = text[:place] + rng.choice([*',"\n']) + text[place:]
        write(text)
        status = run.status("predict", "model", "data.csv", "--keep", "note")
        outcomes.add(status)
        if status == 0:
            read = csv.reader(
                io.StringIO(re.sub('" +(?=\n)', '"', text)), skipinitialspace=True, strict=True
            )
            rows = [row for row in read if len(row) > 1 or "".join(row).strip()][1:]
            kept = [row[0] for row in csv.reader(io.StringIO(run.output))][1:]
            assert kept == [row[4].strip() for row in rows if "".join(row).strip()], text
        else:
            assert text != frame.to_csv(index=False, lineterminator="\n"), run.messages
    assert outcomes == {0, 1}


def test_an_unclosed_quote_far_down_is_named(run):
    write("a,kind,note\n" + "1,x,\n2,y,\n" * 2000 + '3,x,"best\n' + "1,x,\n2,y,\n" * 2000)
    assert "Line 4002 opens a quote" in run.error(*FIT, "--ignore", "note")


def test_rows_between_two_stray_quotes_are_named(run):
    write('a,kind,note\n1,x,red\n2,y,"\n1,x,blue\n2,y,"\n3,y,green\n')
    run(*FIT, "--ignore", "note")
    assert "Row 2 has a quoted cell that runs over 2 more" in run.messages


def test_a_file_without_a_header_keeps_its_first_row(run):
    write("\n".join(LINES[1:]))
    for label in ("007", "NA"):
        assert "--no-header" in run.error(*FIT[:3], label, *FIT[4:])
    run(*FIT[:3], "-1", *FIT[4:], "--no-header")
    assert "--no-header" in run.error("predict", "model", "data.csv")
    assert_predicts_as_python(run, "data.csv", LABELS, "--no-header")
    assert "rows: 30" in run("evaluate", "model", "data.csv", "--no-header")
    write(CLEAN, "named.csv")
    run("fit", "named.csv", *FIT[2:])
    assert_predicts_as_python(run, "data.csv", LABELS, "--no-header", "--ignore", "3")


def test_a_header_that_could_be_data_is_never_taken_in_silence(run):
    write(with_line(0, "400,410,420,kind"))
    run(*FIT)
    assert "is taken for the header" in run.messages
    run(*FIT, "--header")
    assert "header" not in run.messages
    assert_predicts_as_python(run, "data.csv", LABELS)
    assert not run.messages
    write("red,small,yes\nred,big,no\nblue,small,yes\n")
    assert "--no-header" in run.error(*FIT[:3], "yes", *FIT[4:])


def test_a_label_may_be_named_after_a_class(run):
    write(with_line(0, "a,b c,D,NA"))
    run(*FIT[:3], "NA", *FIT[4:])
    assert_predicts_as_python(run, "data.csv", LABELS)


def test_two_possible_separators_are_not_guessed(run):
    write("1,5;a\n2,5;a\n8,5;b\n9,5;b\n")
    fit = (*FIT[:3], "-1", *FIT[4:], "--no-header")
    assert "--separator" in run.error(*fit)
    run(*fit, "--decimal-comma")
    assert centroda.load("model").predict([[2], [9]]).tolist() == ["a", "b"]


def test_an_empty_row_is_named(run):
    write(with_line(3, ",,,\n" + LINES[3]))
    run(*FIT)
    assert "1 wholly empty row(s) are left out, from row 3" in run.messages
    assert "Row 3, column 'a' is empty" in run.error("predict", "model", "data.csv")
    write(CLEAN + ",,,\n")
    assert_predicts_as_python(run, "data.csv", LABELS)
    assert "below row 30 are left out" in run.messages


def test_a_blank_line_in_a_single_column_is_a_row(run):
    write("a,kind\n1,x\n2,x\n8,y\n9,y\n")
    run(*FIT)
    write("a\n1\n\n9\n")
    assert "Row 2, column 'a' is empty" in run.error("predict", "model", "data.csv")


def test_a_row_of_totals_is_refused(run):
    run(*FIT)
    write(CLEAN + ",".join(f"{total:.2f}" for total in X.sum(axis=0)) + ",Total\n")
    assert "Row 31, 'Total', sums" in run.error(*FIT)
    assert "Row 31, 'Total', sums" in run.error("predict", "model", "data.csv")


def test_names_match_across_case_only_where_that_is_unambiguous(run):
    run(*FIT)
    write(with_line(0, "A,B\u00a0C,d,Kind"))
    assert_predicts_as_python(run, "data.csv", LABELS)
    write(with_line(0, "t,T,D,kind"))
    run(*FIT)
    FRAME.set_axis(["t", "T", "D", "kind"], axis=1).iloc[:, ::-1].to_csv("other.csv")
    assert_predicts_as_python(run, "other.csv", LABELS)
    write(with_line(0, "t,u,D,kind"))
    assert "one column 't' for 't', 'T'" in run.error("predict", "model", "data.csv")


def test_classes_that_differ_only_in_spelling_are_named(run):
    write("a,kind\n1,Red\n2,red\n8,blue\n")
    run(*FIT)
    assert "'Red', 'red', which are different classes" in run.messages


def test_a_wide_file_keeps_each_value_in_its_column(run):
    wide = np.random.default_rng(0).integers(-9, 9, (120, 2500)) / 4
    labels = np.array(["x", "y"])[np.arange(120) % 2]
    pd.DataFrame(wide).add_prefix("g").assign(kind=labels).to_csv("data.csv", index=False)
    run(*FIT)
    expected = centroda.CDAClassifier().fit(np.asfortranarray(wide), labels)
    assert_allclose(centroda.load("model").coef_, expected.coef_, atol=1e-9)


def test_an_unknown_encoding_or_separator_is_a_malformed_command(run):
    for option in (("--encoding", "klingon"), ("--encoding", "hex"), ("--separator", "::")):
        with pytest.raises(SystemExit, match="2"):
            run(*FIT, *option)
