"""Request → reply, one module per kind. Heavy libraries load when a target is opened."""

from .auto import AUTO
from .browser import BROWSER
from .column import COLUMN
from .http.target import HTTP
from .litellm.target import LITELLM
from .local import LOCAL
from .openai.direct import DIRECT
from .python.target import PYTHON

TARGET_TYPES = (AUTO, LITELLM, DIRECT, LOCAL, PYTHON, COLUMN, HTTP, BROWSER)
