"""The choice between samples and probes in a cohort that was measured on several arrays."""

from collections.abc import Sequence
from typing import NamedTuple

from methylhouse.analyses.framework.inputs import Inputs
from methylhouse.warehouse.assays import METHYLATION
from methylhouse.warehouse.errors import UnknownNameError

UNKNOWN_PLATFORM = "unknown"
_MIN_SAMPLE_FRACTION = 0.5
_MIN_PROBE_FRACTION = 0.5


class _PlatformChoice(NamedTuple):
    platforms: tuple[str, ...]
    sample_count: int
    probe_count: int


def select_platforms(inputs: Inputs, requested: Sequence[str]) -> None:
    """Omit the samples on other platforms than the selected ones, and record what each possible choice keeps.

    A choice is the densest platform, the two densest, and so on, each on the probes that its platforms share. `auto`
    takes the choice with the most values (samples x probes) among those that keep at least half of the samples.

    Args:
        inputs: The cohort.
        requested: `auto`, `all`, or platform names in any case.

    Raises:
        UnknownNameError: No sample of the run is on a requested platform.
    """
    platform_by_sample = inputs.read_platforms(METHYLATION.name).fillna(UNKNOWN_PLATFORM)
    sample_ids = inputs.read_samples(METHYLATION.name, fields=(), required=False).sample_id
    sample_platforms = platform_by_sample[sample_ids]
    spellings = {platform.lower(): platform for platform in sorted(sample_platforms.unique())}
    names = dict.fromkeys(name.lower() for name in requested or ["all"])
    is_explicit = not names.keys() & {"auto", "all"}
    if is_explicit and (unknown_names := names.keys() - spellings.keys()):
        raise UnknownNameError(f"platform of cohort {inputs.cohort}", min(unknown_names), spellings.values())
    if not spellings or (platform_by_sample.nunique() < 2 and not is_explicit):
        return

    def evaluate_choice(platforms: Sequence[str]) -> _PlatformChoice:
        members = sample_platforms.index[sample_platforms.isin(platforms)]
        return _PlatformChoice(tuple(platforms), len(members), len(inputs.open_matrix(METHYLATION.name, members)))

    by_density = sorted(spellings.values(), key=lambda platform: -evaluate_choice([platform]).probe_count)
    choices = [evaluate_choice(by_density[: count + 1]) for count in range(len(by_density))]
    if is_explicit:
        selected = evaluate_choice([platform for platform in by_density if platform.lower() in names])
    elif "all" in names:
        selected = choices[-1]
    else:
        eligible = [choice for choice in choices if choice.sample_count >= _MIN_SAMPLE_FRACTION * len(sample_ids)]
        selected = max(eligible, key=lambda choice: (choice.sample_count * choice.probe_count, choice.sample_count))
    for choice in dict.fromkeys([*choices, selected]):
        note = f"{choice.probe_count:,} probes; {'used' if choice == selected else 'not used'}"
        inputs.record_step(f"Samples on {' + '.join(choice.platforms)}", choice.sample_count, note)
    omitted_platforms = set(by_density) - set(selected.platforms)
    # Platforms that only the other samples have, such as the normals.
    for platform in sorted(set(platform_by_sample) - set(by_density)) if "all" not in names else ():
        members = platform_by_sample.index[platform_by_sample == platform]
        probe_count = len(inputs.open_matrix(METHYLATION.name, members))
        if is_explicit or probe_count < _MIN_PROBE_FRACTION * selected.probe_count:
            omitted_platforms.add(platform)
            inputs.record_step(f"Other samples on {platform}", len(members), f"{probe_count:,} probes; not used")
    inputs.omitted_samples.update(platform_by_sample.index[platform_by_sample.isin(omitted_platforms)])
