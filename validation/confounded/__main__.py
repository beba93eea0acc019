"""Count false claims and detections on simulated, confounded cohorts, for docs/verdicts.md."""

import argparse
import tempfile
from fnmatch import fnmatchcase
from pathlib import Path

from validation.confounded.trials import list_scenarios, run_trials


def main() -> None:
    """Print one Markdown row per selected scenario."""
    parser = argparse.ArgumentParser("python -m validation.confounded", description=__doc__)
    parser.add_argument("patterns", nargs="*", default=["*"], help="scenario names, such as 'scan/*'")
    parser.add_argument("--seeds", type=int, default=20, help="the number of seeds (default: %(default)s)")
    parser.add_argument("--first-seed", type=int, default=1, help="(default: %(default)s)")
    arguments = parser.parse_args()
    seeds = range(arguments.first_seed, arguments.first_seed + arguments.seeds)
    print(f"| Scenario | False claims of {len(seeds)} | Planted signal found of {len(seeds)} |\n|---|---|---|")
    for scenario in list_scenarios():
        if any(fnmatchcase(scenario.name, pattern) for pattern in arguments.patterns):
            with tempfile.TemporaryDirectory() as directory:
                counts = run_trials(scenario, seeds, Path(directory))
            print(f"| `{scenario.name}` | {counts.false_claim_count} | {counts.detection_count} |", flush=True)


if __name__ == "__main__":
    main()
