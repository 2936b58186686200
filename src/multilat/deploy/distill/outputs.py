"""The files that distilling writes: the student, its INT8 export, or both."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from multilat.atomic import atomic_paths
from multilat.data.outputs import check_model_output, check_output
from multilat.deploy.export.description import description_path
from multilat.errors import MultilatError
from multilat.models.file import write_model
from multilat.models.model import Model

if TYPE_CHECKING:
    from multilat.deploy.int8.exporting import OnnxFile


@dataclass(frozen=True)
class Outputs:
    model: Path | None = None
    onnx: tuple[Path, ...] = ()  # the file and its description

    @classmethod
    def checked(
        cls, output: str | os.PathLike[str] | None, int8: bool, *inputs: object
    ) -> "Outputs":
        if output is None:
            return cls()
        check_model_output(path := Path(output).expanduser(), *inputs)
        is_onnx = path.suffix.lower() == ".onnx"
        if is_onnx and not int8:
            raise MultilatError(
                f"{path.name} names an ONNX file, which distill writes only in INT8. Add --int8, "
                f"or write {path.stem}.multilat and export that."
            )
        onnx = path if is_onnx else path.with_suffix(".onnx")
        exported = (onnx, description_path(onnx)) if int8 else ()
        for file in exported:
            check_output(file, *inputs)
        return cls(None if is_onnx else path, exported)

    def write(self, student: Model, quantised: "OnnxFile | None") -> list[str]:
        """All of the files or none."""
        files = [self.model, *self.onnx] if self.model else self.onnx
        with atomic_paths(*files) as scratches:
            if self.model:
                write_model(student, scratches[0])
            if self.onnx and quantised:
                quantised.write(*scratches[-2:])
        return list(map(str, files))
