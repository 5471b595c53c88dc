FROM gcr.io/oss-fuzz-base/base-builder-rust
RUN apt-get update && apt-get install -y --no-install-recommends libclang-dev pkg-config
# Before it runs build.sh, the image copies the source of the toolchain's standard library.
RUN rustup toolchain install 1.95 --profile minimal --component rust-src
ENV RUSTUP_TOOLCHAIN=1.95
COPY . $SRC/lockstep
WORKDIR $SRC/lockstep
COPY .clusterfuzzlite/build.sh $SRC/
