"""Convert a promptfoo config to a YAML suite. The rules are those of promptfoo 0.126."""
