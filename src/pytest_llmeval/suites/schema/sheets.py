"""The keys that say how to read a sheet."""

from ...core.vocabulary import TEXT, mapping_of

SHEET_SETTINGS = {"columns": mapping_of(TEXT)}
