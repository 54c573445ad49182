"""Records on disk, the baseline and the gates."""
