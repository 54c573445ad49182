"""Making pytest's reports agree with the records, and writing the results."""
