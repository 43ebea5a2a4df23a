"""Hydra's composition of the catalogue's files."""

import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import hydra
from hydra.core.config_search_path import ConfigSearchPath, SearchPathQuery
from hydra.core.global_hydra import GlobalHydra
from hydra.core.object_type import ObjectType
from hydra.core.plugins import Plugins
from hydra.errors import HydraException
from hydra.plugins.config_source import ConfigResult, ConfigSource
from hydra.plugins.search_path_plugin import SearchPathPlugin
from hydra.types import RunMode
from omegaconf import OmegaConf
from omegaconf.errors import OmegaConfBaseException

from simstudy.config.catalogue import GROUPS, PART_GROUPS, Catalogue
from simstudy.core.errors import InputError, cause

_REPLACED_BY = "replaced by the file "
"""Hydra merges mappings key by key, but a part given by name, by list or with `use` replaces the
earlier one whole. So during the merge, a reference to its file stands in its place."""


def has_package(path: Path) -> bool:
    """Whether the file begins with Hydra's `# @package`."""
    return bool(re.match(r"(\s*#\s*@.*\n)*\s*#\s*@package", path.read_text(encoding="utf-8-sig")))


def _group_and_name(config_path: str) -> tuple[str, str]:
    group, _, name = config_path.removesuffix(".yaml").rpartition("/")
    return group, name


def _check_experiment(path: Path, defaults: Any) -> None:
    for entry in defaults if isinstance(defaults, list) else []:
        for key, choice in entry.items() if isinstance(entry, dict) else []:
            if (group := str(key).removeprefix("override ")) == "experiment":
                raise InputError(f"{path} is the experiment. Drop experiment from its defaults.")
            if group in GROUPS or "hydra/" in group[:6]:
                raise InputError(
                    f"In an experiment's defaults, Hydra looks for {group} inside experiment/. "
                    f"Write 'override /{group}: {choice}' in {path}, or pass it as --config-name."
                )


class CatalogueSource(ConfigSource):
    """Serves the catalogue in use, so that Hydra finds the same files, within the same limits."""

    @staticmethod
    def scheme() -> str:
        return "simstudy"

    def load_config(self, config_path: str) -> ConfigResult:
        group, name = _group_and_name(config_path)
        path, content = Catalogue.current().find(group, name), Catalogue.current().read(group, name)
        try:
            header = self._get_header_dict(path.read_text(encoding="utf-8-sig"))
        except ValueError as error:
            raise InputError(f"Cannot read the top of {path} ({error}). Mend it.") from None
        if group == "experiment":
            _check_experiment(path, content.get("defaults"))
            header["package"] = header["package"] or "_global_"
        if header["package"] == "_global_" or not group:
            for key in {*PART_GROUPS, "versus"} & content.keys():
                if not isinstance(content[key], dict) or "use" in content[key]:
                    content[key] = _REPLACED_BY + config_path
            if isinstance(block := content.pop("hydra", {}), dict):
                # Merged apart from Hydra's defaults, the block shows what the user asked for.
                content["hydra"] = {k: block.pop(k) for k in ["searchpath"] if k in block}
            content["_hydra_"] = block or {}
        return ConfigResult(self.provider, self.full_path(), OmegaConf.create(content), header)

    def available(self) -> bool:
        return True

    def is_group(self, config_path: str) -> bool:
        return any(place.is_dir() for place in Catalogue.current().places(config_path))

    def is_config(self, config_path: str) -> bool:
        return Catalogue.current().file(*_group_and_name(config_path)) is not None

    def list(self, config_path: str, results_filter: ObjectType | None) -> list[str]:
        if results_filter is ObjectType.GROUP:
            return []
        return sorted(Catalogue.current().options(config_path))


class CatalogueSearchPath(SearchPathPlugin):
    """Hydra's plugins stay registered for good, so this one acts only while it is `wanted`."""

    wanted = False

    def manipulate_search_path(self, search_path: ConfigSearchPath) -> None:
        if self.wanted:
            search_path.append("simstudy", "simstudy://", SearchPathQuery("hydra"))


@contextmanager
def hydra_session(*, catalogue: bool = False) -> Iterator[None]:
    """Hydra with its own files, and perhaps those of the catalogue in use."""
    CatalogueSearchPath.wanted = catalogue
    try:
        with hydra.initialize(None, "simstudy", version_base="1.3"):
            yield
    except (HydraException, OmegaConfBaseException) as error:
        raise InputError(f"Hydra cannot compose the configuration ({cause(error)}).") from None
    finally:
        CatalogueSearchPath.wanted = False


@contextmanager
def _composing(catalogue: Catalogue) -> Iterator[None]:
    for plugin in (CatalogueSource, CatalogueSearchPath):
        Plugins.instance().register(plugin)
    quietly = warnings.catch_warnings(action="ignore")
    with catalogue.in_use(), hydra_session(catalogue=True), quietly:
        try:
            yield
        except RecursionError:
            raise InputError("The defaults lists include each other. Break the circle.") from None
        except InputError:
            raise
        except (ValueError, TypeError, AssertionError, AttributeError) as error:
            raise HydraException(cause(error)) from None  # as for a malformed defaults list


def groups_of(catalogue: Catalogue, name: str) -> set[str]:
    """The groups that the defaults lists name, whether or not they choose an option."""
    with _composing(catalogue):
        loader = GlobalHydra.instance().config_loader()
        defaults = loader.compute_defaults_list(name, [], RunMode.MULTIRUN)
    return set(defaults.overrides.known_choices)


def compose(catalogue: Catalogue, name: str | None, overrides: list[str]) -> dict[str, Any]:
    """Under `hydra` is only what the files set, with their choice of launcher and sweeper."""
    with _composing(catalogue):
        merged = hydra.compose(name, overrides, return_hydra_config=True)
        config: Any = OmegaConf.to_container(merged)
    choices, block = config.pop("hydra")["runtime"]["choices"], config.pop("_hydra_", {})
    for key, value in config.items():
        if isinstance(value, str) and value.startswith(_REPLACED_BY):
            config[key] = catalogue.read(*_group_and_name(value.removeprefix(_REPLACED_BY)))[key]
    for group in ("hydra/launcher", "hydra/sweeper"):
        if choices[group] != "basic":
            config[group] = choices[group]
    return config | ({"hydra": block} if block else {})
