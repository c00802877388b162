"""The command that installs an optional extra, for the way in which Rotulus itself was installed."""

import os
import sys

# By their own names, which works whether Rotulus came from an index, a checkout or a git URL.
EXTRAS = {
    "embeddings": ("onnxruntime>=1.19",),
    "encrypt": ("keyring>=25", "sqlcipher3>=0.6"),
    "llm": ("genai-prices", "pydantic-ai-slim[anthropic,google]>=2.82,<3"),
    "ocr": ("onnxruntime>=1.19", "pillow>=10", "rapidocr>=3.10,<4"),
    "otel": ("opentelemetry-exporter-otlp-proto-http>=1.44", "opentelemetry-sdk>=1.44", "requests>=2.32"),
    "postgres": ("psycopg[binary,pool]>=3.2", "psycopg-pool>=3.2"),
    "s3": ("botocore>=1.36,<2",),
}


def how_to_install(extra: str) -> str:
    from importlib.util import find_spec

    python = f'"{sys.executable}"' if " " in sys.executable else sys.executable
    if os.path.exists(os.path.join(sys.prefix, "pipx_metadata.json")):
        start = f"pipx inject {os.path.basename(sys.prefix)}"
    else:
        start = f"{python} -m pip install" if find_spec("pip") else f"uv pip install --python {python}"
    wanted = " ".join(f'"{requirement}"' for requirement in EXTRAS[extra])
    return f"Install the extra {extra}: `{start} {wanted}`."
