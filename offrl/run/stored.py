"""Settings as runs store them, whichever release wrote them."""

from typing import Any

Values = dict[str, Any]

# The class of a group's settings, by the first of these keys that it has
ALGOS = {
    "vae": "uwac.settings.UWACSettings",
    "rollout": "combo_u.settings.COMBOSettings",
    "penalty": "combo_u.settings.CQLSettings",
    "name": "offrl.settings.BCSettings",
}
DATASETS = {"columns": "FileDataset", "id": "MinariIdDataset", "url": "D4RLDataset"}
FAMILIES = {"minari": "MinariDataset", "generated": "GeneratedDataset"}


def _added(settings: Values) -> dict[str, Values]:
    """By group, the settings that release 0.1 did not have, at the values that it behaves by."""
    algo: Values = {"actor_average": None}
    if "tau" in settings["algo"]:
        algo |= {"layer_norm": False, "cloning": 0.0, "backup_steps": 1}
    if "vae" in settings["algo"]:
        algo |= {"bound_target": False, "constraint": "mmd", "target_noise": 0.2}
    return {"algo": algo} | ({"reward_strategy": {"episode_percentile": None}} if settings["reward_strategy"] else {})


def completed(settings: Values) -> Values:
    """With every setting of this release."""
    return settings | {group: added | settings[group] for group, added in _added(settings).items()}


def essentials(settings: Values) -> Values:
    """Without the added settings that are not in use, so that a command keeps its directory in every release."""
    return settings | {
        group: dict(item for item in settings[group].items() if item not in added.items())
        for group, added in _added(settings).items()
    }


def with_classes(config: Values) -> Values:
    """A run's config.yaml, with the `_target_` of each group."""
    config = completed(config)
    targets = {
        "algo": next(target for key, target in ALGOS.items() if key in config["algo"]),
        "reward_strategy": "combo_u.settings.Strategy",
    }
    for group, values in config.items():
        if group.startswith(("dataset", "unlabelled")) and values:
            name = next((name for key, name in DATASETS.items() if key in values), None)
            targets[group] = f"offrl.data.settings.{name or FAMILIES[values['family']]}"
    return config | {group: config[group] | {"_target_": target} for group, target in targets.items() if config[group]}
