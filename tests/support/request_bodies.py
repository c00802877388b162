"""What OpenAI, Anthropic and Gemini refuse in a request, of all that Rotulus could send, and why.

The fields and limits are those in the request types of the vendors' own Python SDKs.
"""

import re

IMAGES = ("image/png", "image/jpeg", "image/gif", "image/webp")
_OPENAI_REASONING = re.compile(r"o\d|gpt-5")


def of_model(path, headers, body):
    if path == "/v1/chat/completions":
        return next(_openai(body), None)
    if path.startswith("/v1/messages"):
        return next(_anthropic(headers, body), None)
    return next(_gemini(headers, body), None) if path.endswith(":generateContent") else None


def of_embedder(path, body):
    if path == "/embeddings":
        return next(_openai_embeddings(body), None)
    return next(_gemini_embeddings(path, body), None) if path.endswith(":batchEmbedContents") else None


def _fields(body, required, optional=()):
    yield from (f"Missing required parameter: {name}." for name in required if name not in body)
    yield from (f"Unknown parameter: {name}." for name in body if name not in (*required, *optional))


def _blocks(messages):
    return [block for message in messages if isinstance(message["content"], list) for block in message["content"]]


def _openai(body):
    optional = ("max_tokens", "max_completion_tokens", "temperature", "response_format", "stream")
    yield from _fields(body, ("model", "messages"), optional)
    if _OPENAI_REASONING.match(body["model"]):
        if "max_tokens" in body:
            yield "'max_tokens' is not supported with this model. Use 'max_completion_tokens' instead."
        if body.get("temperature", 1) != 1:
            yield "'temperature' does not support that value with this model."
    for block in _blocks(body["messages"]):
        yield from _fields(block, ("type", block["type"]))
        if block["type"] == "input_audio" and block["input_audio"]["format"] not in ("wav", "mp3"):
            yield "The audio's format must be wav or mp3."
        if block["type"] == "image_url" and not block["image_url"]["url"].removeprefix("data:").startswith(IMAGES):
            yield "The image's format is not supported."


def _anthropic(headers, body):
    yield from _fields(body, ("model", "messages", "max_tokens"), ("system", "stream", "thinking", "output_config"))
    if "anthropic-version" not in headers or not {"x-api-key", "authorization"} & set(headers):
        yield "The version's header or the key's is missing."
    if any(message["role"] not in ("user", "assistant") or not message["content"] for message in body["messages"]):
        yield "A message must be the user's or the assistant's, and have content."
    for block in _blocks(body["messages"]):
        if block["type"] == "text" and not block["text"].strip():
            yield "Text blocks must not be empty."
        if block["type"] == "image" and block["source"]["media_type"] not in IMAGES:
            yield "The image's media_type is not supported."


def _gemini(headers, body):
    yield from _fields(body, ("contents",), ("systemInstruction", "generationConfig", "safetySettings"))
    if "x-goog-api-key" not in headers:
        yield "The API key is missing."
    if any(one.get("role", "user") not in ("user", "model") or not one["parts"] for one in body["contents"]):
        yield "Contents must be the user's or the model's, and have parts."


def _openai_embeddings(body):
    """A byte is counted as a token, which is the worst case."""
    yield from _fields(body, ("model", "input"), ("dimensions", "encoding_format", "user"))
    sizes = [len(text.encode()) for text in body["input"]]
    if not 1 <= len(sizes) <= 2048 or min(sizes) == 0 or max(sizes) > 8192 or sum(sizes) > 300_000:
        yield "The input is empty or too large."


def _gemini_embeddings(path, body):
    yield from _fields(body, ("requests",))
    if not 1 <= len(body["requests"]) <= 100:
        yield "A batch has 1 to 100 requests."
    for one in body["requests"]:
        yield from _fields(one, ("model", "content"), ("taskType", "title", "outputDimensionality"))
        if path != f"/{one['model']}:batchEmbedContents" or not all(part["text"] for part in one["content"]["parts"]):
            yield "Each request must name the batch's model, and have text."
