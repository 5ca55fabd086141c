"""Turn `setting=value` words into Hydra's overrides, and those into a command's keywords."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import Field
from pathlib import Path
from typing import Any

import hydra
from hydra.core.config_store import ConfigStore
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Quote, QuotedString
from hydra.errors import HydraException
from omegaconf import MISSING, DictConfig, OmegaConf
from omegaconf.errors import OmegaConfBaseException

from gpuga.errors import SettingsError
from gpuga.schema import CONF, ONE_OR_SEVERAL, checked, flatten, preset_file, unknown_setting, walk

CONFIG_NAME = "gpuga"
_ITEM = re.compile(r"""\s*("[^"]*"|'[^']*'|\[[^\]]*\]|[^,]+)""")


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


def _list(texts: list[str]) -> str:
    inner = (text[1:-1] if text.startswith("[") and text.endswith("]") else text for text in texts)
    return f"[{','.join(quoted(item) for text in inner for item in _items(text))}]"


def _text(text: str, may_be_list: bool) -> str:
    if may_be_list and text.startswith("[") and text.endswith("]"):
        return _list([text])
    return "null" if text in ("null", "") else quoted(text)


def _value(name: str, given: list[str], declared: Field[Any], sweeping: bool) -> str:
    """Quote text, so that paths with spaces, commas or accents need no care; check the rest."""
    values = _items(given[0]) if sweeping and name != "out" else given
    if declared.type == list[str]:
        return _list(given) if len(given) > 1 else ",".join(_list([each]) for each in values)
    if name == "preset":
        return ",".join(preset_file(each).stem for each in values)
    if declared.type in (str, str | None, ONE_OR_SEVERAL):
        return ",".join(_text(each, declared.type == ONE_OR_SEVERAL) for each in values)
    override = OverridesParser.create().parse_override(f"{name}={given[0]}")
    if override.is_sweep_override() and not sweeping:
        raise SettingsError(
            f"{name} takes one value; received {given[0]!r}. To try several, add -m."
        )
    for each in override.sweep_iterator() if override.is_discrete_sweep() else [override.value()]:
        checked(name, each, declared)
    return given[0]


def to_overrides(words: list[str], schema: Any, sweeping: bool) -> list[str]:
    """Return a command's overrides. A repeated list is joined, and any other repeat refused."""
    known, given = dict(walk(schema)), dict[str, list[str]]()
    overrides = [word for word in words if re.match(r"[+~]*hydra[./]", word)]
    for word in dict.fromkeys(word for word in words if word not in overrides):
        key, equals, value = word.partition("=")
        if not equals:
            is_file = "input" in known and not word.startswith("-")
            hint = f"input={word}" if is_file else f"{word.lstrip('-')}=<value>"
            raise SettingsError(
                f"Settings are written as name=value; received {word!r}. Did you mean {hint}?"
            )
        given.setdefault(key.lstrip("+-~"), []).append(value)
    for name, values in given.items():
        if name not in known and not (name == "sweep" and sweeping):
            raise unknown_setting(name, schema)
        if len(values) > 1 and (name == "sweep" or known[name].type != list[str]):
            raise SettingsError(
                f"{name} is given twice, as {values[0]} and {values[1]}. Give it once; to try "
                "several values, separate them with commas and add -m."
            )
        value = values[0] if name == "sweep" else _value(name, values, known[name], sweeping)
        overrides.append(f"{name}={value}")
    return overrides


@contextmanager
def hydra_config(schema: Any) -> Iterator[None]:
    """Start Hydra with the names of a command's settings, and turn its errors into one sentence."""
    names = [name for name, _ in walk(schema)]
    config = OmegaConf.from_dotlist([f"{name}={MISSING}" for name in names])
    if "preset" in names:
        config.defaults = ["_self_", {"preset": "default"}, {"sweep": None}]
    ConfigStore.instance().store(CONFIG_NAME, config)
    try:
        with hydra.initialize_config_dir(str(CONF), version_base="1.3"):
            yield
    except (HydraException, OmegaConfBaseException) as error:
        raise SettingsError(
            f"The settings cannot be read: {str(error).strip().splitlines()[0]}"
        ) from None


def to_keywords(config: DictConfig) -> dict[str, Any]:
    """Return the settings that were given, by their dotted names."""
    values: Any = OmegaConf.to_container(config, resolve=True)
    return {name: value for name, value in flatten(values).items() if value != MISSING}


def compose(words: list[str], schema: Any) -> dict[str, Any]:
    """Return the keywords of a single run."""
    with hydra_config(schema):
        return to_keywords(hydra.compose(CONFIG_NAME, to_overrides(words, schema, sweeping=False)))
