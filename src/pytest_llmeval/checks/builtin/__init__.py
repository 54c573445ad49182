"""The built-in checks, one module for each family."""
