"""The one call path, and case → record."""
