#include "base/digest.hh"

#include <openssl/evp.h>

#include <stdexcept>

namespace weir::base {
namespace {

/// OpenSSL would otherwise look the algorithm up for each file, under a lock.
const std::array<const EVP_MD *, 3> &digest_algorithms() {
    static const std::array<const EVP_MD *, 3> algorithms = {
        EVP_MD_fetch(nullptr, "MD5", nullptr), EVP_MD_fetch(nullptr, "SHA1", nullptr),
        EVP_MD_fetch(nullptr, "SHA256", nullptr)};
    return algorithms;
}

} // namespace

void Digest::check_algorithms() {
    for (const EVP_MD *algorithm : digest_algorithms())
        if (!algorithm)
            throw std::runtime_error("OpenSSL's configuration lacks MD5, SHA-1 or SHA-256");
}

Digest::Digest(Algorithm algorithm) : _context(EVP_MD_CTX_new(), EVP_MD_CTX_free) {
    if (!_context ||
        EVP_DigestInit_ex(_context.get(), digest_algorithms()[algorithm], nullptr) != 1)
        throw std::bad_alloc();
}

size_t Digest::size() const {
    return EVP_MD_CTX_get_size(_context.get());
}

void Digest::add(Bytes bytes) {
    EVP_DigestUpdate(_context.get(), bytes.data, bytes.size);
}

Sha256 Digest::finish() {
    Sha256 digest{};
    EVP_DigestFinal_ex(_context.get(), digest.data(), nullptr);
    return digest;
}

} // namespace weir::base
