import asyncio

import chainlit
from answers import pieces


@chainlit.on_chat_start
async def welcome():
    await chainlit.Message("Welcome! How can I help?").send()


@chainlit.on_message
async def respond(message):
    reply, stream = chainlit.Message(""), pieces(message.content)
    while piece := await asyncio.to_thread(next, stream, None):
        await reply.stream_token(piece)
    await reply.send()
