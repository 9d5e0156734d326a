#include "proto/tls/certificate.hh"

#include <array>
#include <memory>

#include <fmt/chrono.h>
#include <openssl/err.h>
#include <openssl/sha.h>
#include <openssl/x509.h>

#include "base/ascii.hh"
#include "weir/byte_reader.hh"

namespace weir::proto {
namespace {

std::string text_of(const X509_NAME *name) {
    const std::unique_ptr<BIO, decltype(&BIO_free)> text(BIO_new(BIO_s_mem()), BIO_free);
    if (!text)
        return {};
    X509_NAME_print_ex(text.get(), name, 0, XN_FLAG_SEP_CPLUS_SPC | ASN1_STRFLGS_UTF8_CONVERT);
    char *data = nullptr;
    const long size = BIO_get_mem_data(text.get(), &data);
    return {data, data + size};
}

std::string text_of(const ASN1_TIME *time) {
    std::tm parts{};
    return ASN1_TIME_to_tm(time, &parts) == 1 ? fmt::format("{:%FT%T}", parts) : "";
}

/// The bytes as they were sent, with any zero that keeps the number positive.
std::string serial_of(const X509 *certificate) {
    uint8_t *der = nullptr;
    const int size = i2d_ASN1_INTEGER(X509_get0_serialNumber(certificate), &der);
    FieldReader cursor({der, static_cast<size_t>(std::max(size, 0))});
    if (const uint8_t length = cursor.number(2); length > 0x80)
        cursor.bytes(length - 0x80);
    std::string text = fmt::format("{:02X}", fmt::join(cursor.rest(), ":"));
    OPENSSL_free(der);
    return text;
}

} // namespace

std::optional<Certificate> Certificate::parse(std::string_view der) {
    const Bytes bytes = ascii::bytes_of(der);
    const uint8_t *next = bytes.data;
    const std::unique_ptr<X509, decltype(&X509_free)> parsed(d2i_X509(nullptr, &next, bytes.size),
                                                             X509_free);
    ERR_clear_error();
    if (!parsed)
        return std::nullopt;
    std::array<uint8_t, SHA_DIGEST_LENGTH> digest{};
    SHA1(bytes.data, bytes.size, digest.data());
    return Certificate{text_of(X509_get_subject_name(parsed.get())),
                       text_of(X509_get_issuer_name(parsed.get())),
                       serial_of(parsed.get()),
                       fmt::format("{:02x}", fmt::join(digest, ":")),
                       text_of(X509_get0_notBefore(parsed.get())),
                       text_of(X509_get0_notAfter(parsed.get()))};
}

} // namespace weir::proto
