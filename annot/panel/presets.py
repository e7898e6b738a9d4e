"""Each provider's address and the request options that suit it.

Models and prices change too often to ship, so the user gives both.
"""

from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class Preset:
    base_url: str | None
    """None where each customer has an address of their own."""
    options: dict[str, Any] = field(default_factory=dict)
    hosted: bool = True
    note: str = ""


# A label needs no thinking, which several providers bill for by default.
_NO_THINKING = {"thinking": {"type": "disabled"}}
# A chat template reads whichever of the two names its model uses, and ignores the other.
_NO_THINKING_IN_TEMPLATE = {"chat_template_kwargs": {"enable_thinking": False, "thinking": False}}

PRESETS = {
    "deepseek": Preset("https://api.deepseek.com", _NO_THINKING),
    "dashscope": Preset(
        "https://dashscope.aliyuncs.com/compatible-mode/v1", {"enable_thinking": False}
    ),
    "zhipu": Preset("https://open.bigmodel.cn/api/paas/v4", _NO_THINKING),
    "moonshot": Preset("https://api.moonshot.cn/v1", _NO_THINKING),
    "volcengine": Preset("https://ark.cn-beijing.volces.com/api/v3", _NO_THINKING),
    "openai": Preset(
        # Without `store`, a project that logs its calls would keep every comment.
        "https://api.openai.com/v1",
        {"reasoning_effort": "none", "store": False},
    ),
    "azure": Preset(
        None,
        note="Azure's address is https://RESOURCE.openai.azure.com/openai/v1, and the model is "
        "the name of your deployment.",
    ),
    "vllm": Preset("http://127.0.0.1:8000/v1", _NO_THINKING_IN_TEMPLATE, hosted=False),
    "ollama": Preset(
        "http://127.0.0.1:11434/v1",
        {"reasoning_effort": "none"},
        hosted=False,
        note="Ollama silently cuts a prompt that passes its context. Start it with "
        "OLLAMA_CONTEXT_LENGTH=8192 or more.",
    ),
    "llamacpp": Preset(
        "http://127.0.0.1:9931/v1",
        _NO_THINKING_IN_TEMPLATE,
        hosted=False,
        note="Older builds of llama-server listen on port 8080. Start those with --port 9931.",
    ),
}
ALIASES = {
    "qwen": "dashscope",
    "glm": "zhipu",
    "kimi": "moonshot",
    "doubao": "volcengine",
    "llama.cpp": "llamacpp",
}
