"""One scripted shop bot behind real servers: Pydantic AI's for Vercel and AG-UI, and the A2A SDK's."""

import contextlib
import socket
import threading

import uvicorn
from a2a.helpers.proto_helpers import new_task_from_user_message, new_text_part
from a2a.server.agent_execution import AgentExecutor
from a2a.server.request_handlers import DefaultRequestHandler
from a2a.server.routes import create_jsonrpc_routes
from a2a.server.tasks import InMemoryTaskStore, TaskUpdater
from a2a.types import AgentCard
from pydantic_ai import Agent
from pydantic_ai.models.function import DeltaToolCall, FunctionModel
from pydantic_ai.ui.ag_ui import AGUIAdapter
from pydantic_ai.ui.vercel_ai import VercelAIAdapter
from starlette.applications import Starlette
from starlette.routing import Route


async def scripted_model(messages, info):
    """Answers with all the prompts that it has heard. `refund` makes it call the tool first, and `crash` fails."""
    prompts = [part.content for message in messages for part in message.parts if part.part_kind == "user-prompt"]
    if prompts[-1] == "refund" and messages[-1].parts[-1].part_kind == "user-prompt":
        yield {0: DeltaToolCall("refund", '{"order":', tool_call_id="c1")}
        yield {0: DeltaToolCall(json_args='"A100"}')}
        return
    yield "Heard: "
    if prompts[-1] == "crash":
        raise RuntimeError("the model is down")
    yield "+".join(prompts)


def refund(order: str) -> str:
    return "done"


class Executor(AgentExecutor):
    def __init__(self):
        self.heard = {}

    async def execute(self, context, event_queue):
        task = new_task_from_user_message(context.message)
        await event_queue.enqueue_event(task)
        updater = TaskUpdater(event_queue, task.id, task.context_id)
        prompts = self.heard.setdefault(task.context_id, [])
        prompts.append(context.get_user_input())
        await updater.add_artifact([new_text_part("Heard: "), new_text_part("+".join(prompts))])
        await (updater.failed() if prompts[-1] == "crash" else updater.complete())

    async def cancel(self, context, event_queue):
        raise NotImplementedError


@contextlib.contextmanager
def serving():
    """Start the servers, and yield their address."""
    agent = Agent(FunctionModel(stream_function=scripted_model), tools=[refund])

    def route(path, adapter):
        async def answer(request):
            return await adapter.dispatch_request(request, agent=agent)

        return Route(path, answer, methods=["POST"])

    handler = DefaultRequestHandler(Executor(), InMemoryTaskStore(), AgentCard(name="shop"))
    routes = [
        route("/api/chat", VercelAIAdapter),
        route("/agent", AGUIAdapter),
        *create_jsonrpc_routes(handler, "/a2a"),
    ]
    server = uvicorn.Server(uvicorn.Config(Starlette(routes=routes), log_level="critical"))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
        thread.start()
        try:
            yield f"http://127.0.0.1:{listener.getsockname()[1]}"
        finally:
            server.should_exit = True
            thread.join()
