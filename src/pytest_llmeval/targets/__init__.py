"""Request → reply, one module per kind. Heavy libraries load when a target is opened."""

from .auto import AUTO
from .browser import BROWSER
from .column import COLUMN
from .direct import DIRECT
from .http import HTTP
from .litellm import LITELLM
from .local import LOCAL
from .python import PYTHON

TARGET_TYPES = (AUTO, LITELLM, DIRECT, LOCAL, PYTHON, COLUMN, HTTP, BROWSER)
