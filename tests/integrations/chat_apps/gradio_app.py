import itertools
import sys

import gradio
from answers import pieces


def respond(message, history):
    yield from itertools.accumulate(pieces(message))


gradio.ChatInterface(respond, analytics_enabled=False).launch(server_name="127.0.0.1", server_port=int(sys.argv[1]))
