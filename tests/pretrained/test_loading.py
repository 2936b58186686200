"""What is fetched, what is refused, and that no code from an encoder ever runs."""

import os
import shutil
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest

from multilat.errors import MultilatError
from multilat.features.pretrained.embedding import embed
from multilat.features.pretrained.pinning import DEFAULT_FOR_IMAGES, Pretrained, relocate
from tests import tiny_encoders as tiny

hub = pytest.importorskip("huggingface_hub")
pytest.importorskip("torch")
safetensors = pytest.importorskip("safetensors.torch")

COMMIT = "a" * 40


@pytest.fixture
def downloads(tmp_path, monkeypatch, text_encoder):
    """Stands in for the hub, on a machine that has downloaded nothing. Lists what is fetched."""
    fetched, look_up = [], hub.snapshot_download
    monkeypatch.setattr(hub.constants, "HF_HUB_CACHE", str(tmp_path / "hub"))

    def snapshot_download(name, revision, local_files_only=False, **options):
        if local_files_only:
            return look_up(name, revision=revision, local_files_only=True, **options)
        fetched.append((name, revision))
        folder = tmp_path / "hub" / f"models--{name.replace('/', '--')}" / "snapshots" / COMMIT
        return shutil.copytree(text_encoder, folder)

    monkeypatch.setattr(hub, "snapshot_download", snapshot_download)
    return fetched


def test_a_name_is_pinned_to_its_commit_and_fetched_once(downloads):
    pinned = Pretrained.pin("some/encoder")
    assert str(pinned) == f"some/encoder@{COMMIT}"
    assert embed(pinned, ["cow"]).shape == (1, 16)
    assert downloads == [("some/encoder", None)]


def test_a_model_downloads_its_encoder_only_when_the_user_names_it(downloads, text_encoder):
    pinned = replace(Pretrained.pin(text_encoder), name="some/encoder", revision=COMMIT)
    for stranger in (pinned, replace(pinned, name=DEFAULT_FOR_IMAGES)):
        with pytest.raises(MultilatError, match="has not been downloaded"):
            embed(stranger, ["cow"])
    assert not downloads
    assert embed(*relocate([pinned], "some/encoder"), ["cow"]).shape == (1, 16)
    assert downloads == [("some/encoder", COMMIT)]


def test_a_new_process_finds_a_downloaded_encoder_offline(downloads, tmp_path):
    pinned = Pretrained.pin("some/encoder")
    script = f"from {Pretrained.__module__} import *; print(Pretrained.pin('{pinned}').digest)"
    offline = os.environ | {"HF_HUB_OFFLINE": "1", "HF_HUB_CACHE": str(tmp_path / "hub")}
    ran = subprocess.run(
        [sys.executable, "-c", script], env=offline, capture_output=True, text=True
    )
    assert (ran.stdout.strip(), ran.stderr) == (pinned.digest, "")


def test_a_mistyped_folder_is_not_sent_to_the_hub(downloads, tmp_path):
    for folder in (tmp_path / "absent", "./private/name"):
        with pytest.raises(MultilatError, match="no encoder folder"):
            Pretrained.pin(folder)
    assert not downloads


def test_another_encoder_cannot_stand_in(tmp_path, text_encoder):
    with pytest.raises(MultilatError, match="differ from those"):
        relocate([Pretrained.pin(text_encoder)], tiny.text_encoder(tmp_path / "other", seed=1))


def test_pickled_weights_are_not_loaded(text_encoder):
    (text_encoder / "model.safetensors").rename(text_encoder / "pytorch_model.bin")
    with pytest.raises(MultilatError, match=r"has no model\.safetensors"):
        Pretrained.pin(text_encoder)


def test_custom_code_is_neither_run_nor_bundled(text_encoder, tmp_path):
    (text_encoder / "own.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    tiny.change_settings(text_encoder / "config.json", auto_map={"AutoModel": "own.Model"})
    pinned = Pretrained.pin(text_encoder).bundled()
    with pytest.raises(MultilatError, match="brings its own code"):
        pinned.network()
    assert "own.py" not in pinned.bundle
    assert not (tmp_path / "ran").exists()


def test_a_configuration_cannot_ask_for_kernels_from_the_hub(text_encoder, monkeypatch):
    monkeypatch.setattr(hub.constants, "HF_HUB_OFFLINE", True)
    tiny.change_settings(text_encoder / "config.json", attn_implementation="some/kernel")
    backbone = Pretrained.pin(text_encoder).network().backbone
    assert backbone.config._attn_implementation == "sdpa"
    assert not backbone.use_kernels


def test_a_bundle_writes_nothing_outside_its_scratch_folder(text_encoder, tmp_path):
    loading = pytest.importorskip("multilat.features.pretrained.networks.loading")
    files = Pretrained.pin(text_encoder).bundled().bundle
    files[str(tmp_path / "config.json")] = np.zeros(1, np.uint8)
    loading.load_network(files, "bundle", "text", False)
    assert not (tmp_path / "config.json").exists()


def without_a_layer(folder):
    weights = safetensors.load((folder / "model.safetensors").read_bytes())
    kept = {name: values for name, values in weights.items() if "layer.1." not in name}
    safetensors.save_file(kept, folder / "model.safetensors")


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (without_a_layer, "weights lack"),
        (lambda folder: (folder / "tokenizer.json").unlink(), "no vocabulary"),
        (lambda folder: (folder / "config.json").write_text("{"), "Cannot use the encoder"),
        (lambda folder: (folder / "model.safetensors").write_text("x"), "Cannot use the encoder"),
        (lambda folder: tiny.add_module(folder, "LSTM"), "LSTM module"),
    ],
)
def test_an_incomplete_encoder_is_refused_not_filled_in(text_encoder, damage, message):
    damage(text_encoder)
    with pytest.raises(MultilatError, match=message):
        Pretrained.pin(text_encoder).network()


def test_an_encoder_that_answers_at_random_is_refused(tmp_path):
    with pytest.raises(MultilatError, match="differently each time"):
        Pretrained.pin(tiny.image_encoder(tmp_path / "e", "mae")).network()


def test_loading_prints_nothing(text_encoder, capfd):
    capfd.readouterr()
    embed(Pretrained.pin(text_encoder), ["cow"])
    assert capfd.readouterr() == ("", "")
