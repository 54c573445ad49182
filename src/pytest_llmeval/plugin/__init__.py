"""Name the modules that hold the hooks and the fixtures. This is the pytest entry point."""

pytest_plugins = [f"{__name__}.hooks", f"{__name__}.fixtures"]
