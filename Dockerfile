# Python 3.11 on Linux, as EMR's nodes have it, so this image can drive an EMR crawl from any machine.
#   docker build -t mrcrawl .
#   docker run --rm -u "$(id -u):$(id -g)" -v "$PWD:/data" mrcrawl crawl https://example.org/ -o crawl
FROM python:3.11-slim-bookworm AS build
WORKDIR /source
COPY . .
# To read scans: docker build --build-arg EXTRAS=ocr
ARG EXTRAS=
RUN python -m venv /opt/mrcrawl && /opt/mrcrawl/bin/pip install --no-cache-dir ".${EXTRAS:+[$EXTRAS]}"

FROM python:3.11-slim-bookworm
COPY --from=build /opt/mrcrawl /opt/mrcrawl
RUN useradd --create-home --uid 1000 crawler && install -d -o crawler -g crawler /data
# A user given with `-u` has no entry in /etc/passwd, and cannot write in HOME.
ENV PATH=/opt/mrcrawl/bin:$PATH USER=crawler HOME=/home/crawler XDG_CACHE_HOME=/tmp
USER 1000:1000
WORKDIR /data
ENTRYPOINT ["mrcrawl"]
CMD ["--help"]
