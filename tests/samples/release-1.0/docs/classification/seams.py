# seams.py
from pytest_llmeval import Example, PromptDesign, Task


class Parity(Task):
    name = "parity"  # prompts/parity_prompt.txt and so on

    def examples(self):
        # The content is a text, or the Path of an image. The id must be unique and stable.
        return [Example(f"n{n}", "odd" if n % 2 else "even", str(n)) for n in range(40)]


class ExamplesFirst(PromptDesign):
    async def opening(self, lesson):
        return [*lesson.examples, lesson.prompts.of_task("prompt")]
