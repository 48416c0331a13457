# Build from the checkout's root: docker build -f docker/Dockerfile -t graphrag-ext .
FROM python:3.14-slim AS build
ARG EXTRAS=""
RUN python -m venv /opt/graphrag-ext
ENV PATH=/opt/graphrag-ext/bin:$PATH \
    TIKTOKEN_CACHE_DIR=/opt/graphrag-ext/tiktoken
COPY . /source
RUN pip install --no-cache-dir "/source${EXTRAS:+[$EXTRAS]}"
RUN python -c "import tiktoken; tiktoken.get_encoding('o200k_base')"

FROM python:3.14-slim
RUN useradd --create-home --uid 10001 graphrag \
    && install --directory --owner graphrag /settings
COPY --from=build /opt/graphrag-ext /opt/graphrag-ext
ENV PATH=/opt/graphrag-ext/bin:$PATH \
    TIKTOKEN_CACHE_DIR=/opt/graphrag-ext/tiktoken \
    PYTHONUNBUFFERED=1
USER 10001
# graphrag-ext.toml and .env are read from here.
WORKDIR /settings
ENTRYPOINT ["graphrag-ext"]
CMD ["--help"]
