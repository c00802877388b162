# A server and its database. See docs/server.md.
services:
  rotulus:
    build: .
    command: [serve, --host, 0.0.0.0, --allow-host, "${ROTULUS_HOST:-localhost}"]
    environment:
      ROTULUS_DATABASE_URL: postgresql://rotulus@database/rotulus
      PGPASSWORD: ${POSTGRES_PASSWORD:?Set POSTGRES_PASSWORD}
    ports: ["127.0.0.1:7823:7823"]
    volumes: [home:/data]
    depends_on:
      database: {condition: service_healthy}
    stop_grace_period: 40s
    restart: unless-stopped
  database:
    image: pgvector/pgvector:pg18
    environment:
      POSTGRES_USER: rotulus
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?Set POSTGRES_PASSWORD}
    volumes: [database:/var/lib/postgresql]  # from 18 on, the data lies in a folder named after the version
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, rotulus]
      interval: 5s
      retries: 20
    restart: unless-stopped
volumes:
  home:
  database:
