"""What plugins in the entry point group `rotulus.modules` declare: observe rules, and the passport they would like."""

from typing import Any

from rotulus.core.values.errors import InvalidInput

GROUP = "rotulus.modules"


def declared(attribute: str, name: str | None = None) -> dict[str, Any]:
    """The declarations, by module. A plugin is any object, such as a Python module, with these attributes."""
    from importlib.metadata import entry_points

    found = {}
    for point in entry_points(group=GROUP):
        if name in (None, point.name):
            try:
                found[point.name] = getattr(point.load(), attribute, None)
            except Exception as error:  # another's code can raise anything
                hint = "Repair or uninstall its package."
                raise InvalidInput(f"The module {point.name} cannot be loaded: {error}.", hint=hint) from error
    return {module: value for module, value in found.items() if value}
