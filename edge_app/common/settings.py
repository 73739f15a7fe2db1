"""Settings that reject unknown keys, and the YAML files that hold them."""

import io
import re
from contextlib import suppress
from difflib import get_close_matches
from pathlib import Path
from typing import Any, TypeVar

import yaml
from pydantic import BaseModel, ConfigDict, ValidationError, model_validator

from edge_app.common.errors import InputError, explain

MOST_BYTES = 64 << 10


class Settings(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, given: object) -> object:
        unknown = [str(key) for key in given if key not in cls.model_fields] if isinstance(given, dict) else []
        if unknown:
            near = get_close_matches(unknown[0].lower(), cls.model_fields, n=1, cutoff=0.5)
            advice = f"Did you mean '{near[0]}'?" if near else f"The keys here are {', '.join(cls.model_fields)}."
            raise ValueError(f"unknown key '{unknown[0]}'. {advice}")
        return given


S = TypeVar("S", bound=Settings)


class _Loader(yaml.SafeLoader):
    """A YAML loader that leaves each value as text, for its setting to read.

    YAML's own guesses read `yes` as 1, and 030 as 24.
    """

    yaml_implicit_resolvers = {  # noqa: RUF012
        first: [(tag, pattern) for tag, pattern in resolvers if tag.endswith((":null", ":merge"))]
        for first, resolvers in yaml.SafeLoader.yaml_implicit_resolvers.items()
    }

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        keys = [key for key, _ in node.value if isinstance(key, yaml.ScalarNode)] if node.id == "mapping" else []
        seen = set()
        for key in keys:
            if key.value in seen:
                raise yaml.MarkedYAMLError(problem=f"the key '{key.value}' is given twice", problem_mark=key.start_mark)
            seen.add(key.value)
        return super().construct_mapping(node, deep)

    def construct_object(self, node: yaml.Node, deep: bool = False) -> Any:
        """Turns any failure into a YAML error that gives only the line.

        PyYAML lets Python's own errors through, as for the date 2027-13-45. They may quote a password.
        """
        with suppress(ValueError, LookupError, AttributeError):
            value = super().construct_object(node, deep)
            if not (isinstance(value, str) and re.search("[\0\ud800-\udfff]", value)):  # no path can hold those
                return value
        raise yaml.MarkedYAMLError(problem="this value cannot be read", problem_mark=node.start_mark)


def read_settings(path: Path, kind: type[S]) -> S:
    try:
        with path.open("rb") as file:
            content = file.read(MOST_BYTES + 1)
        if len(content) > MOST_BYTES:
            raise InputError(f"{path} is over {MOST_BYTES >> 10} kB, and so is no file of settings. Give another.")
        # As a stream, or an error would quote its line, which may hold a password.
        return kind.model_validate(yaml.load(io.BytesIO(content), _Loader) or {})
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error
    except (yaml.YAMLError, RecursionError) as error:
        raise InputError(f"{path} is not valid YAML: {error}") from error
    except ValidationError as error:
        raise InputError(f"Correct these settings in {path}:{explain(error)}") from error


def changed(settings: S, **options: object) -> S:
    """Returns a copy of `settings` in which each option that is not None has replaced its setting."""
    try:
        return settings.model_validate(dict(settings) | {k: value for k, value in options.items() if value is not None})
    except ValidationError as error:
        raise InputError(f"Correct these options:{explain(error)}") from error
