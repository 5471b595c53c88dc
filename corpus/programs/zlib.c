/* Writes what zlib makes of the sample under several settings, and checks the way back. */
#include "sample.h"
#include "zlib.h"

/* Small pieces keep inflate out of its fast loop, and large ones let it in. */
static void round_trip(int level, int window, int strategy, unsigned piece) {
    z_stream out = {.next_in = sample, .avail_in = SIZE, .next_out = packed, .avail_out = ROOM};
    CHECK(deflateInit2(&out, level, Z_DEFLATED, window, 8, strategy) == Z_OK);
    CHECK(deflate(&out, Z_FINISH) == Z_STREAM_END);
    CHECK(deflateEnd(&out) == Z_OK);
    fwrite(packed, 1, out.total_out, stdout);

    z_stream in = {.next_in = packed, .avail_in = out.total_out, .next_out = unpacked};
    memset(unpacked, 0, SIZE);
    CHECK(inflateInit2(&in, window) == Z_OK);
    int status = Z_OK;
    while (status == Z_OK) {
        in.avail_out = SIZE - in.total_out < piece ? SIZE - in.total_out : piece;
        status = inflate(&in, Z_NO_FLUSH);
    }
    CHECK(status == Z_STREAM_END && memcmp(sample, unpacked, SIZE) == 0);

    packed[out.total_out / 2] ^= 0x55;
    CHECK(inflateReset(&in) == Z_OK);
    in.next_in = packed, in.avail_in = out.total_out, in.next_out = unpacked, in.avail_out = SIZE;
    printf("damaged: %d\n", inflate(&in, Z_FINISH));
    CHECK(inflateEnd(&in) == Z_OK);
}

int main(void) {
    fill_sample();
    round_trip(0, 15, Z_DEFAULT_STRATEGY, SIZE);
    round_trip(1, 31, Z_DEFAULT_STRATEGY, 100);
    round_trip(6, 15, Z_DEFAULT_STRATEGY, SIZE);
    round_trip(9, -12, Z_FILTERED, 4096);
    round_trip(6, 31, Z_FIXED, SIZE);
    round_trip(6, 15, Z_RLE, 7);
    round_trip(6, 15, Z_HUFFMAN_ONLY, SIZE);
    for (unsigned cut = 0; cut < SIZE; cut = 3 * cut + 1) {
        uLong crc = crc32(0, sample + cut, SIZE - cut), adler = adler32(1, sample + cut, SIZE - cut);
        printf("%lx %lx %lx %lx\n", crc, adler, crc32_combine(crc32(0, sample, cut), crc, SIZE - cut),
               adler32_combine(adler32(1, sample, cut), adler, SIZE - cut));
    }
}
