"""A scripted turn as the Gemini API streams it."""


def events(request, identifier):
    turn = request.turn
    tool = turn.tool or (turn.shell and ("run_shell_command", {"command": turn.shell}))
    part = {"functionCall": {"name": tool[0], "args": tool[1]}} if tool else {"text": turn.text}
    candidate = {"index": 0, "content": {"role": "model", "parts": [part]}}
    response = {"responseId": identifier, "modelVersion": request.model}
    if turn.cut or turn.hang:
        yield {**response, "candidates": [candidate]}
    usage = {
        "promptTokenCount": turn.input,
        "candidatesTokenCount": turn.output,
        "totalTokenCount": turn.input + turn.output,
    }
    yield {**response, "candidates": [{**candidate, "finishReason": "STOP"}], "usageMetadata": usage}


def error(turn):
    return {"error": {"code": turn.status, "message": turn.error["message"]}}
