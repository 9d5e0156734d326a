#include "proto/files/content.hh"

#include <openssl/evp.h>

#include <stdexcept>

#include "base/hex.hh"
#include "proto/files/media_type.hh"

namespace weir::proto {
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

void Digest::add(Bytes bytes) {
    EVP_DigestUpdate(_context.get(), bytes.data, bytes.size);
}

Sha256 Digest::finish() {
    Sha256 digest{};
    EVP_DigestFinal_ex(_context.get(), digest.data(), nullptr);
    return digest;
}

void FileContent::add(Bytes bytes) {
    _md5.add(bytes);
    _sha1.add(bytes);
    _sha256.add(bytes);
    _first_bytes += bytes.first(type_sample_size - _first_bytes.size()).text();
    _size += bytes.size;
    if (_writer)
        _writer->add(bytes);
}

std::string_view FileContent::media_type() const {
    return _size == 0 ? std::string_view() : sniff_media_type(_first_bytes);
}

void FileContent::finish(FileRecord &record) {
    constexpr size_t md5_size = 16;
    constexpr size_t sha1_size = 20;
    const Sha256 sha256 = _sha256.finish();
    record.hashes = {hex_of({_md5.finish().data(), md5_size}),
                     hex_of({_sha1.finish().data(), sha1_size}),
                     hex_of({sha256.data(), sha256.size()})};
    if (_writer)
        record.store_result = _writer->commit(sha256);
}

} // namespace weir::proto
