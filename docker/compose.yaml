# Neo4j with GDS, a refresh on a schedule, and with `--profile web` the web page. See docs/docker.md.
name: graphrag-ext

services:
  neo4j:
    image: neo4j:5.26
    environment:
      NEO4J_AUTH: "neo4j/${NEO4J_PASSWORD:?choose one of 8 or more characters, with no slash}"
      NEO4J_PLUGINS: '["graph-data-science"]'
      NEO4J_dbms_usage__report_enabled: "false"
      NEO4J_server_memory_heap_max__size: ${NEO4J_HEAP:-2g}
      NEO4J_server_memory_pagecache_size: ${NEO4J_PAGE_CACHE:-1g}
    ports:
      - 127.0.0.1:${NEO4J_HTTP_PORT:-7474}:7474
      - 127.0.0.1:${NEO4J_BOLT_PORT:-7687}:7687
    volumes:
      - neo4j-data:/data
    healthcheck:
      # The discovery page needs no password, so none shows in a process list or a health log.
      test: [CMD, wget, --quiet, --no-proxy, --output-document=/dev/null, "http://127.0.0.1:7474"]
      interval: 5s
      timeout: 5s
      retries: 5
      start_period: 5m
    restart: unless-stopped
    stop_grace_period: 30s

  graphrag-ext: &product
    build:
      context: ..
      dockerfile: docker/Dockerfile
      args:
        EXTRAS: web
    command: [schedule, --every, "${REFRESH_EVERY:-1h}"]
    environment: &settings
      NEO4J_URI: bolt://neo4j:7687
      NEO4J_USERNAME: neo4j
      NEO4J_PASSWORD: "${NEO4J_PASSWORD:?choose one of 8 or more characters, with no slash}"
      # An empty value counts as unset.
      OPENAI_API_KEY: ${OPENAI_API_KEY:-}
      OPENAI_BASE_URL: ${OPENAI_BASE_URL:-}
      GRAPHRAG_EXT_MODEL: ${GRAPHRAG_EXT_MODEL:-}
    volumes:
      # A folder, since Docker would make a folder in the place of a missing graphrag-ext.toml.
      - ${SETTINGS_DIR:-./settings}:/settings:ro
    depends_on:
      neo4j:
        condition: service_healthy
    init: true
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    restart: unless-stopped
    stop_grace_period: 30s

  web:
    <<: *product
    profiles: [web]
    # Inside a container it must listen beyond loopback, so it will not start without the token.
    command: [serve, --host, 0.0.0.0, --port, "8400"]
    environment:
      <<: *settings
      GRAPHRAG_EXT_SERVE_TOKEN: ${GRAPHRAG_EXT_SERVE_TOKEN:-}
    ports:
      - ${WEB_ADDRESS:-127.0.0.1}:${WEB_PORT:-8400}:8400

volumes:
  neo4j-data:
