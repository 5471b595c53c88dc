// Compresses standard input, decompresses it again, and writes the compressed bytes. It fails if
// the two differ. Build it with -DZLIB or -DLZ4.
#include <stdio.h>
#include <string.h>

static unsigned char original[1 << 20], packed[2 << 20], unpacked[1 << 20];

#ifdef ZLIB
#include "zlib.h"

static size_t pack(size_t length) {
    z_stream stream = {.next_in = original, .avail_in = length};
    stream.next_out = packed, stream.avail_out = sizeof packed;
    // The gzip wrapper has a CRC, where zlib's own has an Adler sum.
    deflateInit2(&stream, Z_DEFAULT_COMPRESSION, Z_DEFLATED, 16 + MAX_WBITS, 8, Z_DEFAULT_STRATEGY);
    deflate(&stream, Z_FINISH);
    deflateEnd(&stream);
    return stream.total_out;
}

static size_t unpack(size_t length) {
    z_stream stream = {.next_in = packed, .avail_in = length};
    stream.next_out = unpacked, stream.avail_out = sizeof unpacked;
    inflateInit2(&stream, 16 + MAX_WBITS);
    int status = inflate(&stream, Z_FINISH);
    inflateEnd(&stream);
    return status == Z_STREAM_END ? stream.total_out : 0;
}
#else
#include "lz4.h"

static size_t pack(size_t length) {
    return LZ4_compress_default((char *)original, (char *)packed, length, sizeof packed);
}

static size_t unpack(size_t length) {
    return LZ4_decompress_safe((char *)packed, (char *)unpacked, length, sizeof unpacked);
}
#endif

int main(void) {
    size_t length = fread(original, 1, sizeof original, stdin);
    size_t packed_length = pack(length);
    fwrite(packed, 1, packed_length, stdout);
    return unpack(packed_length) != length || memcmp(original, unpacked, length) != 0;
}
