"""Text classifiers and entailment models, as checks and as the judge with no key."""
