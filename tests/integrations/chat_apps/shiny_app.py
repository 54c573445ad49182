import asyncio

from answers import pieces
from shiny import App, ui


async def streamed(prompt):
    stream = pieces(prompt)
    while piece := await asyncio.to_thread(next, stream, None):
        yield piece


def server(input, output, session):
    chat = ui.Chat("chat")

    @chat.on_user_submit
    async def respond(prompt: str):
        await chat.append_message_stream(streamed(prompt))


app = App(ui.page_fillable(ui.chat_ui("chat", messages=["Welcome! How can I help?"])), server)
