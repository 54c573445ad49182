"""Reading words, numbers and sentences out of a reply."""
