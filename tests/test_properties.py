"""The labs' properties, on labs/ or on --submission."""

from properties.pytest_plugin.cases import *  # noqa: F403
