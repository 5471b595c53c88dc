// Signs and verifies two published vectors, and then a chain of derived keys. It fails if any
// signature is not the expected one, or a damaged one is accepted.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "secp256k1_preallocated.h"
#include "secp256k1_schnorrsig.h"

// The crate that carries the library puts its own version in every name.
#define S(name) rustsecp256k1_v0_14_##name
#define REQUIRE(condition) ((condition) ? (void)0 : (printf("failed: %s\n", #condition), exit(1)))

static S(context) *context;

static void print(const unsigned char *signature, const char *expected) {
    char text[129];
    for (int index = 0; index < 64; index++) sprintf(text + 2 * index, "%02x", signature[index]);
    puts(text);
    REQUIRE(!expected || !strcmp(text, expected));
}

static void ecdsa(const unsigned char *key, unsigned char *hash, const char *expected) {
    S(pubkey) public;
    S(ecdsa_signature) signature;
    unsigned char bytes[64];
    REQUIRE(S(ec_pubkey_create)(context, &public, key));
    REQUIRE(S(ecdsa_sign)(context, &signature, hash, key, NULL, NULL));
    REQUIRE(S(ecdsa_signature_serialize_compact)(context, bytes, &signature));
    print(bytes, expected);
    REQUIRE(S(ecdsa_verify)(context, &signature, hash, &public));
    hash[5] ^= 1;
    REQUIRE(!S(ecdsa_verify)(context, &signature, hash, &public));
}

static void schnorr(const unsigned char *key, unsigned char *hash, const char *expected) {
    S(keypair) pair;
    S(xonly_pubkey) public;
    unsigned char signature[64], auxiliary[32] = {0};
    REQUIRE(S(keypair_create)(context, &pair, key));
    REQUIRE(S(keypair_xonly_pub)(context, &public, NULL, &pair));
    REQUIRE(S(schnorrsig_sign32)(context, signature, hash, &pair, auxiliary));
    print(signature, expected);
    REQUIRE(S(schnorrsig_verify)(context, signature, hash, 32, &public));
    REQUIRE(!S(schnorrsig_verify)(context, signature, hash, 31, &public));
    memcpy(hash, signature, 32);
}

int main(void) {
    unsigned flags = SECP256K1_CONTEXT_NONE;
    context = S(context_preallocated_create)(malloc(S(context_preallocated_size)(flags)), flags);

    // The first vector of BIP 340.
    unsigned char key[32] = {[31] = 3}, hash[32] = {0};
    schnorr(key, hash,
            "e907831f80848d1069a5371b402410364bdf1c5f8307b0084c55f1ce2dca8215"
            "25f66a4a85ea8b71e482a74f382d2ce5ebeee8fdb2172f477df4900d310536c0");

    // RFC 6979's nonce with the key 1, on the SHA-256 of "Satoshi Nakamoto".
    key[31] = 1;
    memcpy(hash,
           "\xa0\xdc\x65\xff\xca\x79\x98\x73\xcb\xea\x0a\xc2\x74\x01\x5b\x95"
           "\x26\x50\x5d\xaa\xae\xd3\x85\x15\x54\x25\xf7\x33\x77\x04\x88\x3e",
           32);
    ecdsa(key, hash,
          "934b1ea10a4b3c1757e2b0c017d0b6143ce3c9a7e6a4a49860d7a6ab210ee3d8"
          "2442ce9d2b916064108014783e923ec36b49743e2ffa1c4496f01a512aafd9e5");

    for (int round = 0; round < 4; round++) {
        REQUIRE(S(context_randomize)(context, hash));
        REQUIRE(S(ec_seckey_tweak_mul)(context, key, hash));
        ecdsa(key, hash, NULL);
        schnorr(key, hash, NULL);
    }
    return 0;
}
