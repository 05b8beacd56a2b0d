# From the root of the checkout: docker build -f deploy/Dockerfile -t rootward .
FROM python:3.11-slim AS build
WORKDIR /source
COPY pyproject.toml constraints.txt README.md LICENSE ./
COPY schemas schemas
COPY services services
RUN python -m venv /opt/rootward \
    && /opt/rootward/bin/pip install --no-cache-dir -c constraints.txt '.[opensearch,postgres]'

FROM python:3.11-slim
RUN useradd --uid 10001 --user-group --create-home --home-dir /var/lib/rootward rootward
COPY --from=build /opt/rootward /opt/rootward
ENV PATH=/opt/rootward/bin:$PATH PYTHONUNBUFFERED=1
# A number, so that Kubernetes can verify runAsNonRoot.
USER 10001:10001
WORKDIR /var/lib/rootward
ENTRYPOINT ["rootward"]
CMD ["--help"]
