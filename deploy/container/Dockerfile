# From the repository's root: docker build -f deploy/container/Dockerfile -t tarn .
FROM debian:bookworm-slim AS build
COPY deploy/install-packages.sh deploy/packages.txt /src/deploy/
RUN /src/deploy/install-packages.sh build && apt-get install -y --no-install-recommends make
COPY . /src
RUN make -C /src -j"$(nproc)" install DESTDIR=/staged

FROM debian:bookworm-slim
COPY deploy/install-packages.sh deploy/packages.txt /tmp/deploy/
RUN /tmp/deploy/install-packages.sh image && rm -rf /tmp/deploy /var/lib/apt/lists/* \
    && useradd --uid 7470 --user-group --create-home --home-dir /var/lib/tarn tarn
COPY --from=build /staged/ /

# The image has no PostgreSQL server. Give TARND_POSTGRES, and a certificate or TARND_BEHIND_PROXY.
USER 7470
ENV TARND_DATA=/var/lib/tarn TARND_LISTEN=0.0.0.0:7470 TARND_LOG_FORMAT=json
EXPOSE 7470
CMD ["tarnd"]
