"""The `reprompt` key."""

from ...core.vocabulary import ANY_MAPPING

REPROMPT = ANY_MAPPING
