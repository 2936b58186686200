"""Which pretrained encoder a model uses, exactly, and where its files are found again."""

import os
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Literal

import numpy as np

from multilat.errors import MultilatError, import_extra
from multilat.features.pretrained.files import Files, digest_of, download, downloaded, read_folder
from multilat.progress import report

if TYPE_CHECKING:
    from multilat.features.pretrained.networks.base import Network

DEFAULT_FOR_IMAGES = "facebook/dinov2-small"
_DEFAULT_REVISION = "ed25f3a31f01632728cabb09d1542f84ab7b0056"


@dataclass(frozen=True)
class Pretrained:
    name: str  # on Hugging Face, or the full path of a folder
    revision: str | None  # the commit; None for a folder
    digest: str  # SHA-256 of the files
    modality: Literal["text", "image"]
    merges_patches: bool = False
    bundle: dict[str, np.ndarray] | None = None  # the files themselves

    @classmethod
    def pin(cls, source: str | os.PathLike[str]) -> "Pretrained":
        """`source` is a folder, a Hugging Face name, or such a name and `@revision`."""
        report("Fetching the encoder")
        if (folder := Path(source).expanduser()).is_dir():
            name, revision = str(folder.resolve()), None
        elif not isinstance(source, str) or source.startswith((".", "~")) or folder.anchor:
            raise MultilatError(f"There is no encoder folder {source}. Correct the path.")
        else:
            name, _, wanted = source.partition("@")
            usual = _DEFAULT_REVISION if name == DEFAULT_FOR_IMAGES else None
            folder = download(name, wanted or usual)
            revision = folder.name
        files = read_folder(folder, name)
        has_processor = any(file.endswith("processor_config.json") for file in files)
        pinned = cls(name, revision, digest_of(files), "image" if has_processor else "text")
        return replace(pinned, merges_patches=pinned._is_default)

    def __str__(self) -> str:
        return f"{self.name}@{self.revision}" if self.revision else self.name

    def network(self) -> "Network":
        """A new PyTorch module in evaluation mode, which the caller may train."""
        files = self._files()
        import_extra("torch", "encoders")
        import_extra("transformers", "encoders")
        from multilat.features.pretrained.networks.loading import load_network

        report("Loading the encoder")
        return load_network(files, self.name, self.modality, self.merges_patches)

    def bundled(self) -> "Pretrained":
        return replace(self, bundle=dict(self._files()))

    def without_path(self) -> "Pretrained":
        return self if self.revision else replace(self, name=Path(self.name).name)

    def with_weights_of(self, network: "Network") -> "Pretrained":
        """The encoder after training. Its weights exist nowhere else, so it is bundled."""
        files = network.saved_into(self._files())
        return replace(self, digest=digest_of(files), bundle=files)

    @property
    def _is_default(self) -> bool:
        return (self.name, self.revision) == (DEFAULT_FOR_IMAGES, _DEFAULT_REVISION)

    def _files(self) -> Files:
        files = self.bundle or read_folder(self._folder(), self.name)
        if digest_of(files) != self.digest:
            raise MultilatError(
                f"The encoder {self} has changed since the model was fitted. Name a true copy "
                "with --encoder or load(..., encoder=...), or fit again."
            )
        return files

    def _folder(self) -> Path:
        """The name may come from a stranger's model file, so only the default is downloaded."""
        if self.revision is None:
            if not Path(self.name).is_dir():
                raise MultilatError(
                    f"The model needs the encoder in {self.name}, and there is no such folder. "
                    "Say where it is now with --encoder or load(..., encoder=...), or use a "
                    "model that was saved with its encoder bundled."
                )
            return Path(self.name)
        if self._is_default:
            return download(self.name, self.revision)
        if folder := downloaded(self.name, self.revision):
            return folder
        raise MultilatError(
            f"The model needs the encoder {self}, which has not been downloaded. If you trust "
            f"it, ask for it with --encoder {self.name} or load(..., encoder={self.name!r}). "
            "Or use a model that was saved with its encoder bundled."
        )


def relocate(pins: list[Pretrained], source: str | os.PathLike[str]) -> list[Pretrained]:
    """Point at `source` those whose files it has. A bare name stands for its pinned revision."""
    if not pins:
        raise MultilatError("The model was fitted without an encoder. Leave it out, or fit again.")
    found = Pretrained.pin(next((str(pin) for pin in pins if pin.name == source), source))
    if all(pin.digest != found.digest for pin in pins):
        raise MultilatError(
            f"The files of {found} differ from those of {pins[0]}, which the model was fitted "
            "with. Give that encoder, or fit again."
        )
    return [
        replace(pin, name=found.name, revision=found.revision)
        if pin.digest == found.digest
        else pin
        for pin in pins
    ]


def bundle_all(pins: list[Pretrained]) -> list[Pretrained]:
    """Columns with the same encoder share one copy of its files."""
    bundled = {digest: pin.bundled() for digest, pin in {pin.digest: pin for pin in pins}.items()}
    return [bundled[pin.digest] for pin in pins]
