# One image for every service. Build it from the repository's root:
#   docker build -f deploy/Dockerfile -t warmer:local --build-arg EXTRAS=models .
# The base can be any Debian image in which `python` is 3.11 or newer and has venv.
ARG BASE=python:3.11-slim-bookworm
FROM $BASE AS build
ARG EXTRAS=""
WORKDIR /src
COPY . .
RUN python -m venv /opt/warmer
ENV PATH=/opt/warmer/bin:$PATH PIP_NO_CACHE_DIR=1 PIP_PROGRESS_BAR=off
# The CPU build of PyTorch is several gigabytes smaller than PyPI's.
ARG TORCH_INDEX=https://download.pytorch.org/whl/cpu
RUN case "$EXTRAS" in *models*) \
        pip install --no-deps --index-url "$TORCH_INDEX" $(grep ^torch requirements.lock);; esac \
    && pip install --constraint requirements.lock ".${EXTRAS:+[$EXTRAS]}"

FROM $BASE
RUN useradd --uid 10001 --user-group --home-dir /var/lib/warmer warmer \
    && install -d -o warmer -g warmer /var/lib/warmer /var/lib/warmer/models \
        /var/lib/warmer/files /var/lib/warmer/files/blobs \
    && install -d -o warmer -g warmer -m 700 /var/lib/warmer/data
COPY --from=build /opt/warmer /opt/warmer
ENV PATH=/opt/warmer/bin:$PATH \
    HF_HOME=/var/lib/warmer/models \
    WARMER_DATA=/var/lib/warmer/data \
    WARMER_HOST=0.0.0.0 \
    WARMER_PORT=8000
USER 10001:10001
WORKDIR /var/lib/warmer
EXPOSE 8000
HEALTHCHECK --interval=5s --start-period=120s \
    CMD python -c "import urllib.request as r; r.urlopen('http://127.0.0.1:$WARMER_PORT/readyz', timeout=4)"
CMD ["warmer", "serve"]
