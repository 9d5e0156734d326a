// No mutation would pass QUIC's authentication, so these ciphers touch their bytes but hide nothing.
#include <openssl/evp.h>

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <vector>

int EVP_EncryptUpdate(EVP_CIPHER_CTX *, uint8_t *out, int *, const uint8_t *in, int size) {
    std::memset(std::memmove(out, in, size), 0, size);
    return 1;
}
int EVP_DecryptUpdate(EVP_CIPHER_CTX *, uint8_t *out, int *, const uint8_t *in, int size) {
    const std::vector<uint8_t> read(in, in + size);
    if (out)
        std::copy(read.begin(), read.end(), out);
    return 1;
}
int EVP_DecryptFinal(EVP_CIPHER_CTX *, uint8_t *, int *) {
    return 1;
}
