"""The `compare` mode: finds the two runs, and prints their comparison."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from gebidaf.cli import runs
from gebidaf.cli.flags import Command
from gebidaf.cli.terminal import DIM, GREEN, paint, printable
from gebidaf.errors import InputError

_WINS_SHOWN = 5
_SCORE_NAMES = {"exact_match": "exact match", "f1": "F1", "avna": "AvNA"}


def two_systems(command: Command) -> list[str | Path]:
    """Runs come first, then models, then predictions files."""

    def names(flag: str) -> list[Path]:
        return [Path(name.strip()).expanduser() for name in flag.split(",") if name.strip()]

    files = names(command.predictions_path)
    for file in files:
        if not file.is_file():
            raise InputError(f"there is no file {file}")
    systems: list[str | Path] = [
        *(runs.EXPERIMENTS / name for name in names(command.experiment_name)),
        *names(command.train_dir),
        *(runs.named_models(command) if command.ckpt_load_dir else ()),
        *files,
    ]
    if len(systems) != 2:
        raise InputError(
            f"compare takes two runs, not {len(systems)}: pass --experiment_name=a,b, "
            "--ckpt_load_dir=a,b or --predictions_path=a,b, or one name to two of these"
        )
    return systems


def print_comparison(comparison: dict[str, Any], names: Sequence[str], as_json: bool) -> None:
    if as_json:
        print(json.dumps({"names": names} | comparison))
        return
    scores, wins = comparison["scores"], comparison["wins"]
    rows = [["", "A", "B"], ["run", *names]]
    rows += [[name, *map(json.dumps, pair)] for name, pair in comparison["settings"].items()]
    for key, name in _SCORE_NAMES.items():
        if key in scores[0]:
            rows.append([name, *(f"{one[key]:.2f}" for one in scores)])
    rows.append(["questions won", *(f"{len(won):,}" for won in wins)])
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        print("   ".join(map(str.ljust, map(printable, row), widths)).rstrip())

    low, high = comparison["f1_gap_interval"]
    verdict = "B is better" if low > 0 else "A is better" if high < 0 else "the gap may be chance"
    print(
        f"\nF1 of B - A on {scores[0]['total']:,} questions: {comparison['f1_gap']:+.2f} "
        f"(95% interval {low:+.2f} to {high:+.2f}), so {verdict}."
    )
    for winner, won in zip("AB", wins, strict=True):
        if won:
            print(f"\n{winner}'s widest wins (--json lists all):")
        for question in won[:_WINS_SHOWN]:
            print(f"  {printable(question['question'])}  {paint(question['id'], DIM)}")
            print(f"    gold: {printable(' | '.join(question['gold']) or '(no answer)')}")
            for side, text in zip("AB", question["predictions"], strict=True):
                text = "(missing)" if text is None else text or "(no answer)"
                print(f"    {side}:    {paint(text, GREEN) if side == winner else printable(text)}")
