"""What each rank runs in `test_torchrun.py`: the command, with one rank killed on the first try."""

import os
import sys
from pathlib import Path

import torch

from edgewise.cli import main
from edgewise.tasks import checkpoint
from edgewise.tasks.loop import watching


def record(folder, name, dies=False):
    """Keeps the gradients of each epoch's last batch."""

    def watch(training):
        if dies and len(training.history) == 3:
            os._exit(9)
        torch.save([p.grad for p in training.parameters], Path(folder, f"{name}-{len(training.history)}.pt"))

    return watching(watch)


if __name__ == "__main__":
    checkpoint.INTERVAL = checkpoint._PATIENCE = 0
    rank, attempt = os.environ["RANK"], os.environ["TORCHELASTIC_RESTART_COUNT"]
    with record(sys.argv[1], f"rank{rank}-try{attempt}", dies=(rank, attempt) == ("1", "0")):
        sys.exit(main(sys.argv[2:]))
