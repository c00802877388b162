FROM python:3.13-slim
RUN apt-get update && apt-get install --yes --no-install-recommends git && rm -rf /var/lib/apt/lists/*
COPY pyproject.toml README.md LICENSE /source/
COPY src /source/src
RUN pip install --no-cache-dir '/source[postgres,otel]' && rm -rf /source
RUN useradd --system --create-home --home-dir /data rotulus
USER rotulus
ENV ROTULUS_HOME=/data/rotulus HF_HOME=/data/models
VOLUME /data
EXPOSE 7823
HEALTHCHECK --start-period=60s \
    CMD ["python", "-c", "import urllib.request; urllib.request.urlopen('http://127.0.0.1:7823/readyz')"]
ENTRYPOINT ["rotulus"]
CMD ["serve", "--host", "0.0.0.0"]
