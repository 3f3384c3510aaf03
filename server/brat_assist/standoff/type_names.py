"""Maps between the names of the built-in types and the names that a collection configures for them."""

from dataclasses import dataclass, replace
from functools import cached_property

from brat_assist.standoff.document import DocumentAnnotations, merge_chains
from brat_assist.standoff.layers import BUILTIN_TYPES, CHAIN_TYPES, SPAN_TYPES

# Marks a custom type that has the name of a built-in type. brat allows no colon in a name.
_CUSTOM_PREFIX = "own:"


@dataclass(frozen=True)
class TypeNames:
    """Converts between configured names, which files use, and internal names, which models and scores use."""

    overrides: tuple[tuple[str, str], ...] = ()  # pairs of built-in name and configured name
    # The two role names of each chain type that is stored as relations, by its configured name.
    chain_roles: tuple[tuple[str, tuple[str, str]], ...] = ()

    def get_roles(self, configured_name: str) -> tuple[str, str] | None:
        return dict(self.chain_roles).get(configured_name)

    def to_configured_name(self, internal_name: str) -> str:
        return dict(self.overrides).get(internal_name, internal_name.removeprefix(_CUSTOM_PREFIX))

    def to_internal_name(self, configured_name: str) -> str:
        """Return the built-in name of a built-in type, and a name that is not built in for a custom type."""
        return self.to_builtin_name(configured_name) or (
            _CUSTOM_PREFIX + configured_name if configured_name in BUILTIN_TYPES else configured_name
        )

    def to_builtin_name(self, configured_name: str) -> str | None:
        """Return the built-in name, or None for a custom type, even if that has a built-in type's name."""
        return self._builtin_names.get(configured_name)

    @cached_property
    def _builtin_names(self) -> dict[str, str]:
        return {self.to_configured_name(type): type for type in BUILTIN_TYPES}

    def to_internal_types(self, annotations: DocumentAnnotations) -> DocumentAnnotations:
        """Rename the types in `annotations` to internal names. A built-in chain keeps only its built-in spans."""
        renamed = annotations.rename_types(self.to_internal_name)
        links = [
            (type, [member for member in members if type not in CHAIN_TYPES or member.type in SPAN_TYPES])
            for type, members in renamed.links
        ]
        if [len(members) for _, members in links] == [len(chain.members) for chain in renamed.chains]:
            return renamed
        return replace(renamed, chains=merge_chains(links))

    def with_override(self, builtin_name: str, configured_name: str) -> TypeNames:
        overrides = dict(self.overrides) | {builtin_name: configured_name}
        return replace(self, overrides=tuple(sorted(overrides.items())))
