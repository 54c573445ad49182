"""Define the jobs. A job is the work that one item runs."""
