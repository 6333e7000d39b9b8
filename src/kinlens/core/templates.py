"""The Jinja settings of every HTML page that kinlens writes."""

from jinja2 import Environment, PackageLoader, StrictUndefined


def create_environment(package_name: str) -> Environment:
    """Load the templates of `package_name`. Autoescaping keeps users' text as text."""
    return Environment(
        loader=PackageLoader(package_name),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
