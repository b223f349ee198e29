# Both stages are Debian 12, so the binary finds the glibc that it was linked against.
FROM rust:1.100-bookworm AS build
WORKDIR /src
COPY . .
RUN cargo build --locked --release --package tenon

# glibc, libgcc and CA certificates, and no shell.
FROM gcr.io/distroless/cc-debian12:nonroot
COPY --from=build /src/target/release/tenon /usr/local/bin/tenon
COPY LICENSE /usr/share/doc/tenon/LICENSE
USER 65532:65532
EXPOSE 8080 8081
ENTRYPOINT ["/usr/local/bin/tenon"]
