"""Turn `setting=value` words into settings, through Hydra."""

import dataclasses
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import hydra
from hydra.core.config_store import ConfigStore
from hydra.core.override_parser.types import Quote, QuotedString
from hydra.errors import HydraException
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import OmegaConfBaseException

from gpuga.errors import SettingsError
from gpuga.schema import CONF, describe, read_preset, unknown_setting, walk

CONFIG_NAME = "gpuga"
_ITEM = re.compile(r"""\s*("[^"]*"|'[^']*'|\[[^\]]*\]|[^,]+)""")


def register(schema: Any) -> None:
    """Give Hydra a verb's typed settings, and the config groups that apply to it."""
    defaults: list[Any] = ["_self_"]
    if "preset" in dict(walk(schema)):
        defaults += [{"preset": "default"}, {"sweep": None}]
    node = dataclasses.make_dataclass(
        "Config",
        [("defaults", list[Any], dataclasses.field(default_factory=defaults.copy))],
        bases=(schema,),
    )
    ConfigStore.instance().store(CONFIG_NAME, node)


def quoted(text: str) -> str:
    """Return text as a value that Hydra's grammar reads back unchanged."""
    if len(text) > 1 and text[0] == text[-1] and text[0] in "'\"":
        text = text[1:-1]
    return QuotedString(re.sub(r"(\\*)\$\{", r"\1\1\\${", text), Quote.single).with_quotes()


def _items(text: str) -> list[str]:
    """Split at commas, unless the whole text names a file or the start of one's name."""
    path = Path(text)
    if not text:
        return []
    try:
        if path.exists() or any(
            each.name.startswith(path.name + ".") for each in path.parent.iterdir()
        ):
            return [text]
    except OSError:
        pass
    return [item.strip() for item in _ITEM.findall(text)]


def _list_items(text: str) -> list[str]:
    bracketed = text.startswith("[") and text.endswith("]")
    return _items(text[1:-1] if bracketed else text)


def _list(text: str) -> str:
    return f"[{','.join(map(quoted, _list_items(text)))}]"


def _without_repeats(words: list[str], schema: Any) -> list[str]:
    """Join the values of a list that is given more than once, and refuse any other repeat."""
    known, seen = dict(walk(schema)), dict[str, list[str]]()
    for word in dict.fromkeys(words):
        seen.setdefault(word.partition("=")[0].lstrip("+-~"), []).append(word)
    merged = []
    for name, repeats in seen.items():
        if len(repeats) == 1 or not all("=" in word for word in repeats):
            merged += repeats
        elif name in known and known[name].type == list[str]:
            items = [item for word in repeats for item in _list_items(word.partition("=")[2])]
            items = [
                f'"{item}"' if "," in item and item[0] not in "'\"" else item for item in items
            ]
            merged.append(f"{name}=[{','.join(items)}]")
        else:
            raise SettingsError(
                f"{name} is given twice, as {repeats[0]} and {repeats[1]}. Give it once; to try "
                "several values, separate them with commas and add -m."
            )
    return merged


def to_overrides(words: list[str], schema: Any, sweeping: bool) -> list[str]:
    """Check the names, and quote text so that paths with spaces, commas or accents need no care."""
    known, overrides = dict(walk(schema)), []
    for word in _without_repeats(words, schema):
        key, equals, value = word.partition("=")
        name = key.lstrip("+-~")
        if not equals:
            hint = (
                f"input={word}"
                if "input" in known and not word.startswith("-")
                else f"{name}=<value>"
            )
            raise SettingsError(
                f"Settings are written as name=value; received {word!r}. Did you mean {hint}?"
            )
        if re.match(r"hydra[./]", name) or (name == "sweep" and sweeping):
            overrides.append(word)
            continue
        if name not in known:
            raise unknown_setting(name, schema)
        kind = known[name].type
        values = _items(value) or [""] if sweeping and name != "out" else [value]
        if name == "preset":
            for each in values:
                read_preset(each)
        elif kind == list[str]:
            value = ",".join(map(_list, values))
        elif kind in (str, str | None):
            value = ",".join("null" if each in ("null", "") else quoted(each) for each in values)
        elif "," in value and not sweeping:
            raise SettingsError(
                f"{name} takes {describe(known[name])}; received {value!r}. To try several "
                "values, add -m."
            )
        overrides.append(f"{name}={value}")
    return overrides


@contextmanager
def clear_errors(schema: Any) -> Iterator[None]:
    """Turn Hydra's errors into one sentence."""
    try:
        yield
    except (HydraException, OmegaConfBaseException) as error:
        known = dict(walk(schema))
        first = str(error).strip().splitlines()[0]
        if (found := re.search(r"override '?([\w.]+)=(.*)", first)) and found[1] in known:
            raise SettingsError(
                f"{found[1]} takes {describe(known[found[1]])}; received {found[2]!r}."
            ) from None
        raise SettingsError(f"The settings cannot be read: {first}") from None


def to_values(config: DictConfig) -> dict[str, Any]:
    """Return a composed config as the keyword arguments of a verb's function."""
    values: Any = OmegaConf.to_container(config, resolve=True)
    return dict(values)


def compose(schema: Any, overrides: list[str]) -> dict[str, Any]:
    """Return the settings of a single run."""
    register(schema)
    with clear_errors(schema), hydra.initialize_config_dir(str(CONF), version_base="1.3"):
        return to_values(hydra.compose(CONFIG_NAME, overrides))
