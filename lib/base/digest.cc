#include "base/digest.hh"

namespace weir::base {

Digest::Digest(Algorithm algorithm) : _sha256(), _algorithm(algorithm) {
    if (algorithm == md5)
        MD5_Init(&_md5);
    else if (algorithm == sha1)
        SHA1_Init(&_sha1);
    else
        SHA256_Init(&_sha256);
}

size_t Digest::size() const {
    constexpr size_t sizes[] = {MD5_DIGEST_LENGTH, SHA_DIGEST_LENGTH, SHA256_DIGEST_LENGTH};
    return sizes[_algorithm];
}

void Digest::add(Bytes bytes) {
    if (_algorithm == md5)
        MD5_Update(&_md5, bytes.data, bytes.size);
    else if (_algorithm == sha1)
        SHA1_Update(&_sha1, bytes.data, bytes.size);
    else
        SHA256_Update(&_sha256, bytes.data, bytes.size);
}

Sha256 Digest::finish() {
    Sha256 digest{};
    if (_algorithm == md5)
        MD5_Final(digest.data(), &_md5);
    else if (_algorithm == sha1)
        SHA1_Final(digest.data(), &_sha1);
    else
        SHA256_Final(digest.data(), &_sha256);
    return digest;
}

} // namespace weir::base
