"""The pytest entry point. It names the modules that hold the hooks and the fixtures."""

pytest_plugins = [f"{__name__}.hooks", f"{__name__}.fixtures"]
