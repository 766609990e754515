"""A small agent on the scripted model, for the engines that have no real program to run.

`stand_in.py command` reports as a user's script does. `stand_in.py agy` prints the events that the
Antigravity CLI is documented to print, so it shows that Orbit reads those, not that the real one sends them.
"""

import argparse
import json
import os
import subprocess
import sys
import uuid
from pathlib import Path
from urllib.error import HTTPError
from urllib.request import ProxyHandler, build_opener

USD_PER_TOKEN = 3e-6


def ask(model, history):
    """The shell command or the text of the next turn, and its usage."""
    body = {"model": model, "tools": [{"name": "shell"}], "messages": history}
    url = f"{os.environ['STAND_IN_URL']}/v1/messages"
    with build_opener(ProxyHandler({})).open(url, json.dumps(body).encode()) as response:
        events = {
            event["type"]: event
            for event in (json.loads(line[5:]) for line in response if line.startswith(b"data:"))
        }
    delta = events["content_block_delta"]["delta"]
    usage = events["message_start"]["message"]["usage"] | events["message_delta"]["usage"]
    return json.loads(delta.get("partial_json", "{}")).get("command"), delta.get("text"), usage


def work(agent):
    agent.history.append(sys.stdin.read())
    while True:
        shell, text, usage = agent.ask()
        agent.report(usage["input_tokens"], usage["output_tokens"], shell)
        if not shell:
            return text
        agent.history.append(subprocess.run(["sh", "-c", shell], capture_output=True, text=True).stdout)


class Command:
    def __init__(self):
        self.history = []

    def ask(self):
        return ask("any", self.history)

    def report(self, read, written, _shell):
        with open(os.environ["ORBIT_COST_FILE"], "a") as costs:
            print(f"{(read + written) * USD_PER_TOKEN:.6f}", file=costs)

    def finish(self, text):
        print(text)

    def fail(self, status, message):
        print(message, file=sys.stderr)
        sys.exit(126 if status == 401 else 1)  # "cannot run" is a command's one way to say "do not retry"


class Agy:
    ATTEMPTS = 2

    def __init__(self):
        parser = argparse.ArgumentParser()
        parser.add_argument("--version", action="version", version="1.5.4")
        parser.add_argument("--dangerously-skip-permissions", action="store_true")
        for flag in "output-format print-timeout add-dir model conversation mode json-schema".split():
            parser.add_argument(f"--{flag}")
        self.options = parser.parse_args(sys.argv[2:])
        self.id = self.options.conversation or str(uuid.uuid4())
        self.saved = Path.home() / f".gemini/antigravity-cli/conversations/{self.id}.db"
        self.saved.parent.mkdir(parents=True, exist_ok=True)
        self.history = json.loads(self.saved.read_text()) if self.options.conversation else []
        self.emit("init", **({"model": self.options.model} if self.options.model else {}))

    def emit(self, event, **fields):
        print(json.dumps({"event": event, "conversation_id": self.id, event: fields}), flush=True)

    def ask(self):
        self.saved.write_text(json.dumps(self.history))
        for attempt in range(1, self.ATTEMPTS + 1):
            try:
                return ask(self.options.model, self.history)
            except HTTPError as error:
                if error.code < 500 or attempt == self.ATTEMPTS:
                    raise
        raise AssertionError

    def report(self, read, written, shell):
        index, usage = 2 * len(self.history), {"input_tokens": read, "output_tokens": written}
        self.emit("step_update", step_index=index, state="DONE", step_type="agent_response", usage=usage)
        if shell:
            tool = {"tool_name": "run_command", "tool_info": {"parameters": {"CommandLine": shell}}}
            self.emit("step_update", step_index=index + 1, state="ACTIVE", step_type="tool", **tool)

    def finish(self, text):
        self.emit("result", status="SUCCESS", response=text)

    def fail(self, status, message):
        self.emit("result", status="ERROR", error=message, usage={"total_tokens": 0})
        print("AGY_ERROR:", json.dumps({"http_status": status}), file=sys.stderr)
        sys.exit(3)


if __name__ == "__main__":
    agent = {"command": Command, "agy": Agy}[sys.argv[1]]()
    try:
        agent.finish(work(agent))
    except HTTPError as error:
        agent.fail(error.code, json.load(error)["error"]["message"])
