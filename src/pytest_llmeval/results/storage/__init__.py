"""Results on disk: results.jsonl and the output folder."""
