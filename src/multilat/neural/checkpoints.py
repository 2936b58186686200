"""The state of a training run in one safetensors file, so that resuming runs no code."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from safetensors import SafetensorError, safe_open
from safetensors.torch import save_file
from torch import Tensor

from multilat.atomic import atomic_path
from multilat.errors import MultilatError

Tensors = dict[str, dict[str, Tensor]]

_KEY = "multilat_checkpoint"


@dataclass(frozen=True)
class Checkpoint:
    """`fingerprint` stands for the rows, the settings and the network's shape of one run."""

    path: Path
    fingerprint: str
    is_known: bool  # a user's code may have changed unseen, so its finished run is never reused

    def write(self, tensors: Tensors, progress: dict[str, Any], finished: bool) -> None:
        flat = {
            f"{part}/{name}": value.detach().cpu().contiguous().clone()  # tied weights come apart
            for part, values in tensors.items()
            for name, value in values.items()
        }
        facts = {"fingerprint": self.fingerprint, "finished": finished, "progress": progress}
        with atomic_path(self.path) as scratch:
            try:
                save_file(flat, scratch, {_KEY: json.dumps(facts)})
            except SafetensorError as error:
                raise MultilatError(f"Cannot write {self.path}: {error}") from error

    def read(self) -> tuple[Tensors, dict[str, Any]] | None:
        """None if there is nothing to resume. Only another run that has finished is given up."""
        if not self.path.exists():
            return None
        tensors: Tensors = {}
        try:
            with safe_open(self.path, framework="pt") as file:
                facts = json.loads((file.metadata() or {})[_KEY])
                is_ours = facts["fingerprint"] == self.fingerprint
                is_ours = is_ours and (self.is_known or not facts["finished"])
                for key in file.keys() if is_ours else ():
                    part, name = key.split("/", 1)
                    tensors.setdefault(part, {})[name] = file.get_tensor(key).clone()
        except (SafetensorError, OSError, ValueError, KeyError) as error:
            raise MultilatError(
                f"{self.path} is not a checkpoint, or is damaged. Remove it, or give another path."
            ) from error
        if not (is_ours or facts["finished"]):
            raise MultilatError(
                f"{self.path} holds an unfinished run with other rows or settings. Repeat that "
                "run to resume it, remove the file, or give another path."
            )
        return (tensors, facts["progress"]) if is_ours else None
