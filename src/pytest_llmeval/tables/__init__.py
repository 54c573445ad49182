"""Read and write CSV, XLSX and JSON Lines."""
