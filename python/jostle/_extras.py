"""The optional packages."""

import importlib.util


def require(package: str) -> None:
    """Raises an ImportError that says how to get the package, if it is missing."""
    if importlib.util.find_spec(package) is None:
        raise ImportError(f"this needs {package}; install it with 'pip install {package}'", name=package)
