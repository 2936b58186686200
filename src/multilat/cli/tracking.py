"""Log a command's settings, curves and metrics to Weights & Biases, only when asked."""

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from multilat.errors import MultilatError, import_extra
from multilat.progress import recording

if TYPE_CHECKING:
    from multilat.models.model import Model

# wandb would also send the console, the command line, the code, and facts about the machine.
_NOTHING_ELSE = {
    "console": "off",
    "disable_code": True,
    "disable_git": True,
    "host": "",
    "x_disable_machine_info": True,
    "x_disable_meta": True,
    "x_disable_stats": True,
    "x_save_requirements": False,
}


class Tracker:
    def __init__(self, run: Any) -> None:
        self._run = run

    def fitted(self, model: "Model") -> None:
        from multilat.jobs.curves import curves_of

        self.results({"fit": model.summary})
        for title, curve in curves_of(model).items():
            names = [f"{title}/{name}" for name in curve]
            self._run.define_metric(f"{title}/*", step_metric=names[0], summary="none")
            for point in zip(*(values.tolist() for values in curve.values()), strict=True):
                self._run.log(dict(zip(names, point, strict=True)))

    def results(self, groups: Mapping[str, Mapping[str, Any]]) -> None:
        for title, figures in groups.items():
            self._run.summary.update({f"{title}/{name}": figures[name] for name in figures})

    def training(self, figures: dict[str, float]) -> None:
        self._run.log({f"training/{name}": value for name, value in figures.items()})


@contextmanager
def tracking(
    service: str | None, command: str, settings: Mapping[str, Any]
) -> Iterator[Tracker | None]:
    """The run starts before the work, so that a missing login costs none."""
    if service is None:
        yield None
        return
    os.environ.setdefault("WANDB_ERROR_REPORTING", "false")
    wandb = import_extra("wandb", "wandb")
    try:
        run = wandb.init(
            project=os.environ.get("WANDB_PROJECT", "multilat"),
            job_type=command,
            config=dict(settings),
            settings=wandb.Settings(**_NOTHING_ELSE, quiet=True),
        )
    except wandb.Error as error:
        raise MultilatError(
            f"Weights & Biases cannot start a run: {str(error).rstrip('.')}. Run `wandb login`, "
            "or set WANDB_MODE=offline to log to a local folder."
        ) from error
    tracker, exit_code = Tracker(run), 1
    try:
        with recording(tracker.training):
            yield tracker
        exit_code = 0
    finally:
        run.finish(exit_code)
