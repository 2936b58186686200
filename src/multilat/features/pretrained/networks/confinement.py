"""Keep transformers off the network and off the terminal while it handles an encoder's files."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from logging import WARNING, disable, root

from huggingface_hub import constants
from transformers.utils import logging

_switches = threading.RLock()  # they are process-wide


@contextmanager
def confined() -> Iterator[None]:
    """Some configurations name further models, which transformers would otherwise fetch."""
    with _switches:
        offline, verbosity = constants.HF_HUB_OFFLINE, logging.get_verbosity()
        has_bars, disabled = logging.is_progress_bar_enabled(), root.manager.disable
        constants.HF_HUB_OFFLINE = True
        logging.set_verbosity(logging.CRITICAL)
        logging.disable_progress_bar()
        disable(max(disabled, WARNING))  # it imports torchao, which warns of unused CUDA kernels
        try:
            yield
        finally:
            constants.HF_HUB_OFFLINE = offline
            logging.set_verbosity(verbosity)
            disable(disabled)
            if has_bars:
                logging.enable_progress_bar()
