import re
import shutil

import pandas as pd
import pytest

from humanrt import InputError, load_study

SAME = {
    "bom and crlf": lambda text: "\ufeff" + text.replace("\n", "\r\n"),
    "old mac line ends": lambda text: text.replace("\n", "\r"),
    "semicolons and decimal commas": lambda text: re.sub(r"\.(\d)", r",\1", text.replace(",", ";")),
    "tabs": lambda text: text.replace(",", "\t"),
    "title and empty rows": lambda text: "My study, 2024\n\n" + text.replace("\n", "\n,\n\n"),
    "header in capitals": lambda text: text.split("\n")[0].upper() + text[text.index("\n") :],
    "spaces": lambda text: text.replace(",", " , "),
    "quotes": lambda text: re.sub(r"[^,\n]+", r'"\g<0>"', text),
    "empty last columns": lambda text: text.replace("\n", ",,\n"),
}


@pytest.mark.parametrize("respell", SAME.values(), ids=SAME)
def test_files_as_people_save_them_read_the_same(folder, respell):
    clean = load_study(folder)
    for path in folder.rglob("*.csv"):
        path.write_bytes(respell(path.read_text()).encode())
    pd.testing.assert_frame_equal(load_study(folder).trials, clean.trials)
    pd.testing.assert_frame_equal(load_study(folder).stimuli.table, clean.stimuli.table)


def test_names_stay_text_and_an_rt_of_zero_is_no_response(folder):
    (folder / "study.toml").write_text('unit = "ms"\nbackground = "white"')
    shutil.rmtree(folder / "trials")
    (folder / "trials").mkdir()
    (folder / "trials" / "a.csv").write_text(
        "participant,image,rt,correct\n007,000.png,512,1\nNA,001.png,0,1\nNA,002.png,None,\n"
    )
    (folder / "trials" / "._a.csv").write_bytes(b"\0\5\26\7")
    study = load_study(folder)
    assert study.trials["participant"].tolist() == ["007", "NA", "NA"]
    assert study.trials["rt"].fillna(-1).tolist() == [0.512, -1, -1]
    assert study.stimuli.background == (255, 255, 255)


HEADER = b"participant,image,rt,correct\n"


@pytest.mark.parametrize(
    ("file", "content", "message"),
    [
        (
            "trials/x.csv",
            HEADER + b"x,000.png,0.5,1\n\nx,001.png,slow,1\n",
            r"x\.csv, line 4: rt is 'slow'",
        ),
        ("trials/x.csv", HEADER + b"x,000.png,0,5,1\n", "line 2, has 5 cells"),
        ("trials/x.csv", HEADER + b'x,"000.png,0.5,1\nx,001.png,0.5,1\n', "unexpected end"),
        ("trials/x.csv", HEADER + b"x,000.PNG,0.5,1\n", r"Closest to 000\.PNG: 000\.png"),
        ("trials/x.csv", HEADER + b"x,000.png,500,1\n", r"x\.csv is 500 s"),
        ("trials/x.csv", HEADER + b"Ren\xe9,000.png,0.5,1\n", "CSV UTF-8"),
        ("trials/x.csv", b"subject,image,rt,correct\n", "has no rows"),
        (
            "trials/x.csv",
            b"participant,image,rt,RT,correct\nx,000.png,1,2,1",
            "any of the columns rt, RT",
        ),
        ("trials/x.csv", b"", "is empty"),
        ("trials/x.xlsx", b"PK", "cannot be read as an Excel workbook"),
        ("trials/x.xls", b"", r"Cannot read .*x\.xls:"),
        ("study.toml", b"backgruond = 0", "Closest to backgruond: background"),
        ("study.toml", b"background = 0.5", "background must be"),
        ("study.toml", b"unit = ms", "not valid TOML"),
        ("study.toml", b'share_images = "no"', "true or false"),
        ("study.toml", b"format = 2", "format 2"),
        ("study.toml", b'unit = "sec"', "unit must be 's' or 'ms', not 'sec'"),
        ("study.toml", b'unit = "ms"', "the unit or the column is probably wrong"),
        ("study.toml", b'columns.rt = "time"', "has no column time"),
        ("study.toml", b'image_pattern = "*.png"', "must be a regular expression"),
        ("study.toml", b'image_pattern = "jpg"', "line 2: image is '000.png', but must be a match"),
        ("study.toml", b"exclude.rt_below = 200", "exclude.rt_below must be in seconds"),
        ("study.toml", b"exclude = {rt_below = 2, rt_above = 1}", "no trial would be left"),
        ("study.toml", b'exclude.participants = "P1"', "Closest to P1: p1"),
        ("study.toml", b"exclude.participants = [7]", "must be text in quotes, not 7"),
        ("study.toml", b'exclude.images = ["0.png"]', r"lacks: 0\.png"),
        ("study.toml", b'responses.f = "cats"', "Closest to cats: cat"),
        ("study.toml", b'participant_responses.p9.f = "cat"', "p9, who has no trials"),
    ],
)
def test_a_file_that_could_be_misread_is_refused_with_the_cause(folder, file, content, message):
    (folder / file).write_bytes(content)
    with pytest.raises(InputError, match=message):
        load_study(folder)


def test_a_copied_trial_file_is_caught(folder):
    shutil.copy(folder / "trials" / "p0.csv", folder / "trials" / "p0 (1).csv")
    with pytest.raises(InputError, match="hold the same trials"):
        load_study(folder)


def test_files_joined_end_to_end_read_the_same(folder):
    apart, files = load_study(folder), sorted((folder / "trials").iterdir())
    files[0].write_text(files[0].read_text() + files[1].read_text())
    files[1].unlink()
    pd.testing.assert_frame_equal(load_study(folder).trials, apart.trials)


def test_a_merged_file_beside_its_parts_is_caught(folder):
    load_study(folder).trials[::-1].to_csv(folder / "trials" / "all.csv", index=False)
    with pytest.raises(InputError, match=r"all\.csv and .* the same trials of p0"):
        load_study(folder)


def test_a_missing_image_is_named(folder):
    (folder / "images" / "003.png").unlink()
    with pytest.raises(InputError, match=r"lacks: 003\.png"):
        load_study(folder)


def test_a_name_that_is_also_a_study_folder_is_not_guessed(folder, monkeypatch):
    monkeypatch.chdir(folder.rename(folder.with_name("demo")).parent)
    with pytest.raises(InputError, match=r"Write \./demo"):
        load_study("demo")
    assert not load_study("./demo").simulated
    with pytest.raises(InputError, match="Closest to delorme: delorme2004"):
        load_study("delorme")
