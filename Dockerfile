# A server with its browser. docs/fleet.md says how to run it.
FROM rust:1.95-bookworm AS build
WORKDIR /source
COPY . .
RUN cargo build --release --locked --bin civetta

FROM debian:bookworm-slim
RUN apt-get update \
    && apt-get install -y --no-install-recommends ca-certificates chromium chromium-sandbox curl fonts-liberation \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --create-home civetta \
    && install -d -o civetta -m 700 /data
COPY --from=build /source/target/release/civetta /usr/local/bin/
# As root, Chromium would run without its sandbox.
USER civetta
ENV CIVETTA_HOME=/data CIVETTA_KEY_STORE=file
VOLUME /data
EXPOSE 8000
HEALTHCHECK CMD ["curl", "--fail", "--silent", "http://127.0.0.1:8000/health"]
ENTRYPOINT ["civetta"]
CMD ["serve", "--listen", "0.0.0.0:8000"]
