"""A JSON Schema whose every instance Pydantic loads.

Pydantic's own schema documents a type, and is loose wherever that is convenient: it leaves objects
open, says nothing of an integer key or a date's bounds, and lets a union's tag go missing. This
generator tightens each such place, and refuses by name what it cannot express.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable, Sequence
from typing import Any

from pydantic import ByteSize, TypeAdapter
from pydantic.json_schema import GenerateJsonSchema

from ...errors import ConstraintError, UnsupportedError, brief
from . import scalars
from .adapter import pydantic_errors
from .core_schemas import (
    input_paths,
    is_unhashable,
    loadable_values,
    split_users_format,
    with_any_as_scalar,
    with_late_constraint_inside,
)
from .patterns import ecma_pattern, unpadded_pattern
from .scalars import Core, Schema, matching

_SCALARS: dict[str, Callable[[Core], Schema]] = {
    "complex": scalars.complex_schema,
    "date": scalars.date_schema,
    "datetime": scalars.datetime_schema,
    "decimal": scalars.decimal_schema,
    "fraction": scalars.fraction_schema,
    "multi-host-url": scalars.url_schema,
    "time": scalars.time_schema,
    "timedelta": scalars.timedelta_schema,
    "url": scalars.url_schema,
    "uuid": scalars.uuid_schema,
}
_REFUSED_KINDS = {"json": "Json[...]", "is-subclass": "type[...]"}
_REFUSED_FORMATS = {
    "color",
    "directory-path",
    "file-path",
    "ipv4network",
    "ipv6network",
    "ipvanynetwork",
    "zoneinfo",
}
# A constraint that follows a validator reaches the schema under Pydantic's own name.
_KEYWORDS = {**scalars.BOUNDS, "multiple_of": "multipleOf"}
_ANY = {"type": "any"}


def loadable_schema(adapter: TypeAdapter[Any]) -> Schema:
    with pydantic_errors():
        return adapter.json_schema(schema_generator=_LoadableSchema)


class _LoadableSchema(GenerateJsonSchema):
    ignored_warning_kinds = {"skipped-choice", "skipped-discriminator"}  # noqa: RUF012

    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self._core_definitions: dict[str, Core] = {}
        self._open_validators = 0
        """Users' functions that see the present value before its type does."""

    def definitions_schema(self, schema: Any) -> Schema:
        self._core_definitions.update({core["ref"]: core for core in schema["definitions"]})
        return super().definitions_schema(schema)

    def generate_inner(self, schema: Any) -> Schema:
        kind = schema["type"]
        if kind in _REFUSED_KINDS:
            raise UnsupportedError(f"{_REFUSED_KINDS[kind]} cannot be enforced; use a plain type")
        schema, users_format = split_users_format(schema)
        converts = kind in ("function-before", "function-wrap")
        self._open_validators += converts
        try:
            result = super().generate_inner(with_late_constraint_inside(schema))
        finally:
            self._open_validators -= converts
        name = result.get("format")
        if name in _REFUSED_FORMATS:
            raise UnsupportedError(f"the format {name} cannot be enforced; use str, with a pattern")
        if name in scalars.FORMAT_PATTERNS:
            result = _also(result, matching(scalars.FORMAT_PATTERNS[name]))
            del result["format"]
        elif "pattern" in result and (kind in _SCALARS or name in ("uri", "multi-host-uri")):
            result.pop("format", None)
        for own, keyword in _KEYWORDS.items():
            if isinstance(result.get(own), int | float):
                result = _also(result, {keyword: result.pop(own)})
        return result if users_format is None else _also(result, {"format": users_format})

    def build_schema_type_to_method(self) -> dict[Any, Any]:
        return {**super().build_schema_type_to_method(), **_SCALARS}

    def default_schema(self, schema: Any) -> Schema:
        return self.generate_inner(schema["schema"])

    def str_schema(self, schema: Any) -> Schema:
        if schema.get("pattern") == ByteSize.byte_string_pattern:
            return matching(f"{scalars.NATURAL} ?(?i:{'|'.join(ByteSize.byte_sizes)})?")
        config = self._config
        result = super().str_schema(schema)
        for keyword, least_or_most in (
            ("minLength", config.str_min_length or None),
            ("maxLength", config.str_max_length),
        ):
            if least_or_most is not None:
                result.setdefault(keyword, least_or_most)
        if "pattern" in schema:
            engine = schema.get("regex_engine", config.regex_engine)
            result["pattern"] = ecma_pattern(schema["pattern"], engine)
        stripped = schema.get("strip_whitespace", config.str_strip_whitespace)
        if stripped and ("pattern" in result or result.get("minLength")):
            return _also(result, {"pattern": unpadded_pattern()})
        return result

    def literal_schema(self, schema: Any) -> Schema:
        return self._only_loadable(super().literal_schema(schema), schema)

    def enum_schema(self, schema: Any) -> Schema:
        return self._only_loadable(super().enum_schema(schema), schema)

    def _only_loadable(self, result: Schema, core: Core) -> Schema:
        listed = result.get("enum", [result.get("const")])
        loadable = listed if self._open_validators else loadable_values(core, listed)
        if not loadable:
            raise UnsupportedError(
                f"Pydantic loads none of {brief(listed)} from JSON; use plain strings or "
                "numbers as values, and derive an enum in a Literal from str or int"
            )
        return result if len(loadable) == len(listed) else {**result, "enum": loadable}

    def bytes_schema(self, schema: Any) -> Schema:
        return scalars.bytes_schema(schema, self._config.config_dict.get("val_json_bytes", "utf8"))

    def chain_schema(self, schema: Any) -> Schema:
        """Pydantic chains a constraint on strings to a type that it cannot put it into."""
        if schema["steps"][-1].get("cls") is Hashable:
            return self.generate_inner(with_any_as_scalar(schema["steps"][0]))
        result = super().chain_schema(schema)
        for step in schema["steps"][1:]:
            if step.get("schema", step)["type"] == "str":
                result = _also(result, self.str_schema(step.get("schema", step)))
        return result

    def set_schema(self, schema: Any) -> Schema:
        items = with_any_as_scalar(schema.get("items_schema", _ANY))
        schema = {**schema, "items_schema": items}
        result = super().set_schema(schema)
        if is_unhashable(items, self._core_definitions):
            raise ConstraintError("a set's items must be hashable; freeze them, or use a list")
        return result

    frozenset_schema = set_schema

    def dict_schema(self, schema: Any) -> Schema:
        result: Schema = {"type": "object", "additionalProperties": True}
        if "values_schema" in schema:
            result["additionalProperties"] = self.generate_inner(schema["values_schema"])
        if "keys_schema" in schema:
            keys = self._key_schema(self.generate_inner(schema["keys_schema"]), schema)
            if keys not in ({}, {"type": "string"}):
                result["propertyNames"] = keys
        self.update_with_validations(result, schema, self.ValidationsMapping.object)
        return result

    frozendict_schema = ordered_dict_schema = counter_schema = dict_schema

    def _key_schema(self, values: Schema, core: Core) -> Schema:
        """The strings that Pydantic reads as these values when they stand as keys."""
        if "$ref" in values:
            values = self.get_schema_from_definitions(values["$ref"]) or {}
        kind = values.get("type")
        if kind == "string" or not values:
            return values
        if "anyOf" in values and kind is None:
            options = values["anyOf"]
            texts = [option for option in options if option.get("type") == "string"]
            options = texts or [option for option in options if option.get("type") != "null"]
            return {"anyOf": [self._key_schema(option, core) for option in options]}
        if "enum" in values or "const" in values:
            listed = values.get("enum", [values.get("const")])
            if kind == "integer" and issubclass(core["keys_schema"].get("cls", object), int):
                return {"enum": [str(value) for value in listed]}
            if texts := [value for value in listed if isinstance(value, str)]:
                return {"enum": texts}
        elif kind == "boolean":
            return {"enum": ["true", "false"]}
        elif kind == "integer" and "multipleOf" not in values:
            return matching(scalars.integer_text(values))
        elif values == {"type": "number"}:
            return matching(scalars.FIXED_POINT)
        raise UnsupportedError(
            "JSON cannot hold this dict's keys; use str, int, an enum or a list of pairs"
        )

    def tagged_union_schema(self, schema: Any) -> Schema:
        """The tag picks the branch, so it must be written even where its field has a default."""
        described = super().tagged_union_schema(schema)
        result: Schema = {"anyOf": described["oneOf"]}
        if "discriminator" in described:
            result["required"] = [described["discriminator"]["propertyName"]]
        elif isinstance(paths := schema["discriminator"], list):
            result["required"] = paths[-1][:1]
        return result

    def _named_required_fields_schema(
        self, named_required_fields: Sequence[tuple[str, bool, Any]]
    ) -> Schema:
        result: Schema = {"type": "object", "properties": {}, "required": []}
        other_keys: Schema = {}
        for name, required, field in named_required_fields:
            if not field.get("init", True):
                continue
            try:
                one = super()._named_required_fields_schema([(name, required, field)])
                if all(len(path) > 1 for path in self._paths(name, field)):
                    one["properties"] = {}
                if required and not one["properties"]:
                    raise UnsupportedError(
                        "a required field needs a key of its own in the schema; "
                        "give it a default, or remove its AliasPath or SkipJsonSchema"
                    )
            except ConstraintError as error:
                place = f"{name}.{error.place}" if error.place else name
                raise type(error)(error.cause, place) from None
            for key, value in one["properties"].items():
                # Two fields may read one key.
                shared = result["properties"].get(key)
                result["properties"][key] = value if shared is None else _also(shared, value)
            result["required"] += one.get("required", [])
            if self._config.extra == "allow":
                # What looks like an extra key may be another way in to this field.
                value = next(iter(one["properties"].values()), False)
                for key, *deeper in self._paths(name, field):
                    other_keys.setdefault(str(key), False if deeper else value)
        for key, value in other_keys.items():
            result["properties"].setdefault(key, value)
        return result

    def _paths(self, name: str, field: Core) -> list[list[str | int]]:
        """`name` is the field's own."""
        config = self._config.config_dict
        by_name = bool(config.get("populate_by_name") or config.get("validate_by_name"))
        return input_paths(name, field, by_name=by_name)

    def model_schema(self, schema: Any) -> Schema:
        result = super().model_schema(schema)
        return result if schema.get("root_model") else _closed(result)

    def dataclass_schema(self, schema: Any) -> Schema:
        return _closed(super().dataclass_schema(schema))

    def typed_dict_schema(self, schema: Any) -> Schema:
        return _closed(super().typed_dict_schema(schema))


def _closed(schema: Schema) -> Schema:
    """Pydantic has opened the schema already if the class allows extras."""
    return {"additionalProperties": False, **schema} if "properties" in schema else schema


def _also(schema: Schema, more: Schema) -> Schema:
    return {**schema, "allOf": [*schema.get("allOf", []), more]}
