FROM gcr.io/oss-fuzz-base/base-builder-rust
RUN apt-get update && apt-get install -y --no-install-recommends libclang-dev pkg-config
RUN rustup toolchain install 1.95 --profile minimal
ENV RUSTUP_TOOLCHAIN=1.95
COPY . $SRC/lockstep
WORKDIR $SRC/lockstep
COPY .clusterfuzzlite/build.sh $SRC/
