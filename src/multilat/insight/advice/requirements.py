"""What a refit needs that may not be on this machine: an extra, or an encoder's files."""

from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path

from multilat.errors import MultilatError, how_to_install
from multilat.features.pretrained.files import downloaded
from multilat.insight.advice.setups import Setup
from multilat.models.model import Model


def missing_extra(setup: Setup) -> str | None:
    """A sentence with the command that installs it."""
    needs = {
        "encoders": "encoder" in setup.settings and not find_spec("transformers"),
        "torch": setup.method == "neural" and not find_spec("torch"),
    }
    extra = next((name for name, is_missing in needs.items() if is_missing), None)
    return extra and f"It needs an extra. {how_to_install(extra)}"


def ready_to_fit(setup: Setup, model: Model, download: bool) -> Setup:
    """The setup with its encoder pinned to the revision at hand, so that none is fetched."""
    if problem := missing_extra(setup):
        raise MultilatError(problem)
    pins = {
        part.pretrained.name: part.pretrained.revision for part in model.encoder.embeddings.values()
    }
    if not download:
        for name, revision in pins.items():
            if revision:
                _at_hand(name, revision)
    encoder = setup.settings.get("encoder")
    if encoder is None or Path(encoder).expanduser().is_dir():
        return setup
    name, _, revision = encoder.partition("@")
    if pins and name not in pins:  # a folder, named from wherever the fit was run
        folders = [folder for folder, pinned in pins.items() if pinned is None]
        if folders:
            return replace(setup, settings=setup.settings | {"encoder": folders[0]})
    revision = pins.get(name) or revision
    if not download:
        revision = _at_hand(name, revision or "main")
    pinned = f"{name}@{revision}" if revision else name
    return replace(setup, settings=setup.settings | {"encoder": pinned})


def _at_hand(name: str, revision: str) -> str:
    if (folder := downloaded(name, revision)) is None:
        raise MultilatError(
            f"It needs the encoder {name}, which is not on this machine. Allow the download with "
            "--download (download=True)."
        )
    return folder.name
