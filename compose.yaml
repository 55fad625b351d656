# The bot with PostgreSQL. Put a token and a password in a file named .env beside this one:
#
#   DURAKDOS_TELEGRAM__TOKEN=...
#   POSTGRES_PASSWORD=...
#
# Any other DURAKDOS_ variable can go there too. Then: docker compose up -d
services:
  bot:
    build: .
    env_file: .env
    environment:
      DURAKDOS_DATABASE: postgresql://durakdos@database/durakdos
      # Apart from the URL, so that a password with @ or / in it needs no escaping.
      PGPASSWORD: ${POSTGRES_PASSWORD:?set POSTGRES_PASSWORD in .env}
    volumes:
      - bot:/data
    depends_on:
      database:
        condition: service_healthy
    restart: unless-stopped
    stop_grace_period: 30s

  database:
    image: postgres:17-alpine
    environment:
      POSTGRES_USER: durakdos
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set POSTGRES_PASSWORD in .env}
    volumes:
      - database:/var/lib/postgresql/data
    healthcheck:
      # Over TCP: the server that sets up a new volume answers on its socket alone, then restarts.
      test: ["CMD", "pg_isready", "--host=127.0.0.1", "--username=durakdos"]
      interval: 5s
      retries: 12
    restart: unless-stopped

volumes:
  bot:
  database:
