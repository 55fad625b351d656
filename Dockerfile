FROM python:3.15-slim AS build
WORKDIR /src
COPY pyproject.toml constraints.txt README.md LICENSE ./
COPY engine engine
COPY bot bot
RUN python -m venv --without-pip /opt/durakdos \
    && pip --python /opt/durakdos/bin/python install --no-cache-dir --constraint constraints.txt .

FROM python:3.15-slim
RUN useradd --uid 10001 --no-create-home --home-dir /data --shell /usr/sbin/nologin durakdos \
    && install -d -o durakdos -g durakdos -m 700 /data
COPY --from=build /opt/durakdos /opt/durakdos
ENV PATH=/opt/durakdos/bin:$PATH \
    DURAKDOS_METRICS__PORT=9090 \
    container=oci
USER 10001
# The database and an optional config.toml are found here.
WORKDIR /data
VOLUME /data
HEALTHCHECK --interval=30s --timeout=10s --start-period=60s \
    CMD ["python", "-c", "import http.client as h, os; c = h.HTTPConnection('127.0.0.1', int(os.environ['DURAKDOS_METRICS__PORT'])); c.request('GET', '/health'); raise SystemExit(c.getresponse().status != 200)"]
ENTRYPOINT ["durakdos"]
CMD ["run"]
