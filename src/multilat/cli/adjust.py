"""`multilat adjust`"""

from pathlib import Path
from typing import Annotated

from typer import Option

from multilat.cli import quality
from multilat.cli.console import saved, show_facts, show_json
from multilat.cli.opening import open_model
from multilat.cli.options import Deciding, Json, ModelFile, flag, given
from multilat.errors import MultilatError


def adjust(
    model_file: ModelFile,
    *,
    output: Annotated[Path, Option("--output", "-o", metavar="MODEL", help="The new model file.")],
    strip_diagnostics: Annotated[
        bool, flag("--strip-diagnostics", help="Leave out the held-out scores, for shipping.")
    ] = False,
    as_json: Json = False,
    deciding: Deciding,
) -> None:
    """Change how a saved model picks labels, without refitting."""
    from multilat.data.outputs import check_model_output
    from multilat.models.estimate import estimate, has_estimate
    from multilat.models.file import write_model

    if not (strip_diagnostics or given(deciding)):
        raise MultilatError(
            "There is nothing to change. Give --threshold, --min-labels, --max-labels, --top-k "
            "or --strip-diagnostics."
        )
    check_model_output(output, model_file)
    model = open_model(model_file, deciding)
    held_out = estimate(model) if has_estimate(model) and given(deciding) else None
    write_model(model, output, diagnostics=not strip_diagnostics)
    if as_json:
        result = {"model": str(output), "rule": model.decision.rule.as_settings()}
        figures = held_out and {
            "metrics": held_out.metrics,
            "held_out": quality.as_json(model, held_out),
        }
        show_json(result | (figures or {}))
        return
    show_facts({"Rule": quality.rule_of(model), "Saved": saved(output)})
    if held_out:
        quality.show_metrics(model, {"held out": held_out})
