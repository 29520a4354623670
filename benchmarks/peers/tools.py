"""How each tool is set up and run against one server, and how to tell that it finished."""

import json
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import replies
from replies import MODELS

_COUNCIL_SCRIPT = """
import asyncio, sys
import llm_council
from llm_council.gateway.resolver import resolve_endpoint

url, question, *models = sys.argv[1:]
assert resolve_endpoint()[0] == url  # a config that it cannot read means the real service
print(asyncio.run(llm_council.consult_council(question, models=models)).synthesis)
"""


@dataclass(frozen=True)
class Job:
    home: Path
    url: str
    question: str
    material: str
    disputed: bool

    @property
    def whole_question(self) -> str:
        """The peers attach nothing, so the material goes into their question."""
        return f"{self.material}\n\n{self.question}".strip()


@dataclass(frozen=True)
class Tool:
    name: str
    set_up: Callable[[Job], tuple[list[str], dict[str, str]]]  # the command and its variables
    reply: Callable[..., str]
    finished: Callable[[str, Job], bool]  # given its standard output


def advpanel(*flags: str, vendors: bool = False) -> Tool:
    """It takes the peers' wire or, with `vendors`, each model's own, through three SDKs."""

    def set_up(job: Job):
        seats, variables = [f"--model=compat:{model}@{job.url}" for model in MODELS], {}
        if vendors:
            kinds = zip(("openai", "anthropic", "google"), MODELS, strict=True)
            seats, root = [f"--model={kind}:{model}" for kind, model in kinds], job.url[:-3]
            variables = {f"{name}_API_KEY": "dummy" for name in ("OPENAI", "ANTHROPIC", "GEMINI")}
            variables |= {"ANTHROPIC_BASE_URL": root, "GOOGLE_GEMINI_BASE_URL": root}
            variables["OPENAI_BASE_URL"] = job.url
        command = [sys.executable, "-m", "advpanel", "ask", job.question, *seats, *flags]
        if job.material:
            (job.home / "notes.txt").write_text(job.material)
            command += ["-f", "notes.txt"]
        return [*command, "--format", "json"], variables

    def finished(output: str, job: Job) -> bool:
        result = json.loads(output)
        level = "unresolved" if job.disputed else "high"
        rejected = any(flag["kind"] == "rejected_reply" for flag in result["flags"])
        outcome = result["status"], result["confidence"]["level"]
        return outcome == ("complete", level) and not rejected

    name = " ".join(["advpanel", *flags]) + (", three SDKs" if vendors else "")
    return Tool(name, set_up, replies.for_advpanel, finished)


def conclave(environment: Path) -> Tool:
    def set_up(job: Job):
        endpoint = {"completions_url": f"{job.url}/chat/completions", "env_var": "MOCK_API_KEY"}
        config = {
            "models": {model: f"mock/{model}" for model in MODELS},
            "synthesizer": MODELS[0],
            "endpoints": {"mock": endpoint},
        }
        (job.home / ".conclave").mkdir()
        (job.home / ".conclave" / "config.yml").write_text(json.dumps(config))
        command = [str(environment / "bin" / "conclave"), "ask", job.whole_question]
        command += ["-c", ",".join(MODELS), "--mode", "elite", "--json"]
        return command, {"MOCK_API_KEY": "dummy-key"}

    def finished(output: str, job: Job) -> bool:
        return json.loads(output)["verdict"] is not None

    return Tool("conclave elite", set_up, replies.for_conclave, finished)


def council(environment: Path) -> Tool:
    def set_up(job: Job):
        url, models = f"{job.url}/chat/completions", [f"mock/{model}" for model in MODELS]
        providers = {"openrouter": {"enabled": True, "base_url": url}}
        config = {"council": {"gateways": {"default": "openrouter", "providers": providers}}}
        (job.home / "council.yaml").write_text(json.dumps(config))
        command = [str(environment / "bin" / "python"), "-c", _COUNCIL_SCRIPT, url]
        return [*command, job.whole_question, *models], {
            "LLM_COUNCIL_CONFIG": str(job.home / "council.yaml"),
            "LLM_COUNCIL_MODELS": ",".join(models),
            "LLM_COUNCIL_CHAIRMAN": models[0],
            "LLM_COUNCIL_TELEMETRY": "off",
            "LLM_COUNCIL_OFFLINE": "true",
            "OPENROUTER_API_KEY": "dummy-key",
        }

    def finished(output: str, job: Job) -> bool:
        return len(output) >= replies.REPLY_BYTES - 1

    return Tool("llm-council-core", set_up, replies.for_council, finished)
