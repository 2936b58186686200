"""Write the parts of a split."""

import shutil
from collections.abc import Mapping
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory

from multilat.atomic import atomic_path
from multilat.data.dataset import Dataset
from multilat.data.writing import write_dataset
from multilat.errors import MultilatError


def write_together(parts: Mapping[Path, Dataset]) -> None:
    """Write all of the files or none: a new training file beside an old test file would leak."""
    with ExitStack() as stack:
        for path, dataset in parts.items():
            scratch = stack.enter_context(atomic_path(path))
            # Under its own name, because the suffixes say the format.
            with TemporaryDirectory(dir=scratch.parent, prefix=".multilat") as folder:
                draft = Path(folder, path.name)
                try:
                    write_dataset(dataset, draft)
                except MultilatError as error:
                    raise MultilatError(str(error).replace(str(draft), str(path))) from error
                shutil.copymode(scratch, draft)
                draft.replace(scratch)
