import numpy as np
import pytest
from PIL import ExifTags, Image

from multilat.data import limits
from multilat.errors import MultilatError
from multilat.features.pretrained.pictures import read_picture, shape_of
from multilat.features.pretrained.pixels import Pixels
from tests.tiny_encoders import colour_images

RAMP = np.arange(0, 256, 15, dtype=np.uint8).reshape(3, 6)


def saved(path, values, **options):
    Image.fromarray(values).save(path, **options)
    return str(path)


def read(path):
    return np.asarray(read_picture(path, 100))


def test_a_photo_taken_sideways_is_set_upright(tmp_path):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    path = saved(tmp_path / "a.png", np.rot90(RAMP), exif=exif)
    assert np.array_equal(read(path)[..., 0], RAMP)
    assert shape_of(path) == (3, 6, 1)


@pytest.mark.parametrize(
    ("name", "values"),
    [("8.png", RAMP), ("16.png", RAMP.astype(np.uint16) * 257), ("f.tif", RAMP / np.float32(255))],
)
def test_grey_of_any_depth_keeps_its_shades(tmp_path, name, values):
    assert np.array_equal(read(saved(tmp_path / name, values)), np.dstack([RAMP] * 3))


def test_black_and_white_both_show_on_a_clear_ground(tmp_path):
    pixels = np.array([[[0, 0, 0, 255], [255] * 4, [0] * 4, [255, 0, 0, 0]]], dtype=np.uint8)
    assert read(saved(tmp_path / "a.png", pixels))[0, :, 0].tolist() == [0, 255, 128, 128]


def test_a_large_jpeg_is_decoded_small_but_not_too_small(tmp_path):
    path = saved(tmp_path / "a.jpg", np.zeros((900, 1200, 3), np.uint8))
    assert read_picture(path, 200).size == (300, 225)


@pytest.mark.parametrize("kept", [0, 20, 300])
def test_a_broken_file_is_named(tmp_path, kept):
    path = tmp_path / "broken.jpg"
    saved(path, np.random.default_rng(0).integers(256, size=(50, 50), dtype=np.uint8))
    path.write_bytes(path.read_bytes()[:kept])
    with pytest.raises(MultilatError, match=r"broken\.jpg is not a readable image"):
        read(str(path))


def test_a_huge_image_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "IMAGE_PIXELS", 10)
    with pytest.raises(MultilatError, match="over the limit"):
        read(saved(tmp_path / "a.png", RAMP))


def test_only_small_images_of_one_size_are_pixels(tmp_path):
    small, _ = colour_images(tmp_path / "small", 2, (8, 6))
    assert Pixels.fit(small) == Pixels(8, 6, 3)
    assert (
        Pixels.fit([saved(tmp_path / "grey.png", np.zeros((8, 6), np.uint8)), *small]).width == 144
    )
    assert Pixels.fit([*small, saved(tmp_path / "other.png", RAMP)]) is None
    assert Pixels.fit(colour_images(tmp_path / "large", 2, (40, 40))[0]) is None


def test_pixels_come_line_by_line_and_other_sizes_are_fitted_to_them(tmp_path):
    path = saved(tmp_path / "a.png", RAMP)
    larger = saved(tmp_path / "b.png", np.full((30, 40, 3), 77, np.uint8))
    assert Pixels.fit([path])([path, larger]).tolist() == [RAMP.ravel().tolist(), [77] * 18]
