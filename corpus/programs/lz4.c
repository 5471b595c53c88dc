/* Writes what LZ4 makes of the sample, whole and as a stream, and checks the way back. */
#include "lz4.h"
#include "sample.h"

static void whole(int size, int acceleration) {
    int length = LZ4_compress_fast((char *)sample, (char *)packed, size, ROOM, acceleration);
    CHECK(length > 0);
    fwrite(packed, 1, length, stdout);
    memset(unpacked, 0, SIZE);
    CHECK(LZ4_decompress_safe((char *)packed, (char *)unpacked, length, SIZE) == size);
    CHECK(memcmp(sample, unpacked, size) == 0);
    printf("%d", LZ4_decompress_safe_partial((char *)packed, (char *)unpacked, length, size / 2, SIZE));
    printf(" %d\n", LZ4_decompress_safe((char *)packed, (char *)unpacked, length - 1, SIZE));
}

static void stream(int piece) {
    LZ4_stream_t *out = LZ4_createStream();
    LZ4_streamDecode_t *in = LZ4_createStreamDecode();
    memset(unpacked, 0, SIZE);
    for (int at = 0; at < SIZE; at += piece) {
        int length = LZ4_compress_fast_continue(out, (char *)sample + at, (char *)packed, piece, ROOM, 1);
        fwrite(packed, 1, length, stdout);
        CHECK(LZ4_decompress_safe_continue(in, (char *)packed, (char *)unpacked + at, length, piece) == piece);
    }
    CHECK(memcmp(sample, unpacked, SIZE) == 0);
    LZ4_freeStream(out);
    LZ4_freeStreamDecode(in);
}

int main(void) {
    fill_sample();
    for (int size = 1; size <= SIZE; size *= 10) {
        whole(size, 1);
        whole(size, 9);
    }
    stream(5000);
    int taken = SIZE;
    fwrite(packed, 1, LZ4_compress_destSize((char *)sample, (char *)packed, &taken, 9000), stdout);
    printf("%d\n", taken);
}
