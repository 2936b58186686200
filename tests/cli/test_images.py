"""Fit on images in each layout, and predict on new ones that lie elsewhere."""

import shutil
from pathlib import Path

import polars as pl
import pytest

from multilat import AutoClassifier
from multilat.features.pretrained import embedding
from tests import tiny_encoders as tiny
from tests.tiny_encoders import colour_images

SMALL = (6, 6)


def as_table(folder, paths, colours, name="filename"):
    files = [Path(path).relative_to(folder).as_posix() for path in paths]
    pl.DataFrame({name: files, "colour": colours}).write_csv(folder / "labels.csv")
    return folder / "labels.csv"


def as_voc(folder, paths, colours):
    for part in ("JPEGImages", "Annotations"):
        (folder / part).mkdir(parents=True)
    for path, colour in zip(map(Path, paths), colours, strict=True):
        shutil.copy(path, folder / "JPEGImages")
        annotation = f"<annotation><object><name>{colour}</name></object></annotation>"
        (folder / "Annotations" / f"{path.stem}.xml").write_text(annotation)
    return folder


@pytest.mark.parametrize("layout", ["folder", "table", "voc", "python"])
def test_new_images_are_labelled_wherever_they_lie(run, tmp_path, layout):
    old, new = tmp_path / "old", tmp_path / "far" / "new"
    paths, colours = colour_images(old, 30, SMALL)
    if layout == "python":
        AutoClassifier().fit(paths, colours).save("model")
    elif layout == "table":
        run("fit", as_table(old, paths, colours), "--labels", "colour", "-o", "model")
    else:
        run("fit", as_voc(old / "voc", paths, colours) if layout == "voc" else old, "-o", "model")
    shutil.rmtree(old)
    paths, colours = colour_images(new, 6, seed=1)
    expected = sorted(zip(paths, colours, strict=True))
    assert sorted(run("predict", "model", new).table.rows()) == expected
    assert run("predict", "model", paths[0]).table.rows() == [(paths[0], colours[0])]
    assert run("evaluate", "model", new, "--json").json["metrics"]["accuracy"] == 1
    table = as_table(new, paths, colours, name="picture")
    assert sorted(run("predict", "model", table).table.rows()) == expected


def test_the_parts_of_a_split_move_with_their_images(run, tmp_path):
    colour_images(tmp_path / "old" / "photos", 30, SMALL)
    Path("elsewhere").mkdir()
    run("split", "old/photos", "old/train.csv", "elsewhere/test.csv")
    run("describe", "elsewhere/test.csv")
    Path("old").rename("new")
    run("fit", "new/train.csv", "-o", "model")
    assert run("evaluate", "model", "new/photos", "--json").json["metrics"]["accuracy"] == 1


def test_a_table_whose_images_are_gone_is_not_learnt_by_their_names(run, tmp_path):
    table = as_table(tmp_path, *colour_images(tmp_path / "images", 30, SMALL))
    shutil.rmtree(tmp_path / "images")
    assert "no image file" in run("fit", table, "--labels", "colour", code=1).err


def test_an_encoder_is_bundled_or_pointed_to(run, tmp_path, monkeypatch):
    monkeypatch.setenv("MULTILAT_CACHE", "off")
    folder = tiny.image_encoder(tmp_path / "encoder", seed=7)
    colour_images(tmp_path / "photos", 30)
    run("fit", "photos", "--encoder", folder, "-o", "bare")
    run("fit", "photos", "--encoder", folder, "--bundle", "-o", "bundled")
    shutil.move(folder, "moved")
    for model in (["bundled"], ["bare", "--encoder", "moved"]):
        embedding._loaded.clear()
        assert run("evaluate", *model, "photos", "--json").json["metrics"]["accuracy"] == 1
