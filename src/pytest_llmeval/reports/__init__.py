"""Records → sheet, HTML, Markdown and terminal."""
