FROM rust:1.100-slim-bookworm AS build
WORKDIR /source
COPY . .
RUN cargo build --release --locked && strip target/release/flatwater

# It has the C library and the root certificates, and no shell.
FROM gcr.io/distroless/cc-debian12:nonroot
COPY --from=build /source/target/release/flatwater /usr/local/bin/flatwater
ENTRYPOINT ["/usr/local/bin/flatwater"]
