"""Turn a request into a reply, with one module for each kind of target. Large libraries load only on first use."""

from .auto import AUTO
from .browser import BROWSER
from .column import COLUMN
from .http.target import HTTP
from .litellm.target import LITELLM
from .local import LOCAL
from .openai.direct import DIRECT
from .python.target import PYTHON

TARGET_TYPES = (AUTO, LITELLM, DIRECT, LOCAL, PYTHON, COLUMN, HTTP, BROWSER)
