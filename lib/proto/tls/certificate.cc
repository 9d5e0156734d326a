// OpenSSL's `d2i_X509` also decodes the public key, which takes many times as long as a whole
// handshake's parsing. So only the start of a certificate is read here, element by element.
#include "proto/tls/certificate.hh"

#include <array>
#include <memory>
#include <utility>

#include <fmt/chrono.h>
#include <openssl/asn1.h>
#include <openssl/err.h>
#include <openssl/objects.h>
#include <openssl/sha.h>

#include "base/der.hh"
#include "weir/byte_reader.hh"

namespace weir::proto {
namespace {

/// For OpenSSL's functions that convert a text or a time. Null if there is no memory for it.
auto as_asn1_string(DerElement element) {
    std::unique_ptr<ASN1_STRING, decltype(&ASN1_STRING_free)> copy(
        ASN1_STRING_type_new(element.tag()), ASN1_STRING_free);
    if (copy && ASN1_STRING_set(copy.get(), element.content().data,
                                static_cast<int>(element.content().size)) != 1)
        copy.reset();
    return copy;
}

std::string attribute_name(DerElement type) {
    static constexpr std::pair<int, const char *> names[] = {
        {NID_commonName, "CN"},
        {NID_countryName, "C"},
        {NID_organizationName, "O"},
        {NID_organizationalUnitName, "OU"},
        {NID_localityName, "L"},
        {NID_stateOrProvinceName, "ST"},
        {NID_domainComponent, "DC"},
        {NID_pkcs9_emailAddress, "Email"},
        {NID_surname, "surname"},
        {NID_serialNumber, "serialNumber"},
        {NID_streetAddress, "streetAddress"},
        {NID_title, "title"},
        {NID_description, "description"},
        {NID_searchGuide, "searchGuide"},
        {NID_businessCategory, "businessCategory"},
        {NID_postalAddress, "postalAddress"},
        {NID_postalCode, "postalCode"},
        {NID_name, "name"},
        {NID_givenName, "givenName"},
        {NID_initials, "initials"},
        {NID_generationQualifier, "generationQualifier"},
        {NID_x500UniqueIdentifier, "uniqueIdentifier"},
        {NID_dnQualifier, "dnQualifier"},
        {NID_pkcs9_unstructuredName, "unstructuredName"},
        {NID_userId, "uid"},
        {NID_subject_alt_name, "subjectAltName"},
        {NID_jurisdictionLocalityName, "msJurisdictionLocality"},
        {NID_jurisdictionStateOrProvinceName, "msJurisdictionStateOrProvince"},
        {NID_jurisdictionCountryName, "msJurisdictionCountry"}};
    constexpr size_t longest_oid = 64;
    std::array<uint8_t, longest_oid> oid{};
    const Bytes sent = type.content().first(oid.size());
    std::copy(sent.begin(), sent.end(), oid.begin());
    const std::unique_ptr<ASN1_OBJECT, decltype(&ASN1_OBJECT_free)> object(
        ASN1_OBJECT_create(NID_undef, oid.data(), static_cast<int>(sent.size), nullptr, nullptr),
        ASN1_OBJECT_free);
    const int number = OBJ_obj2nid(object.get());
    for (const auto &[known, name] : names)
        if (known == number)
            return name;
    std::array<char, 128> dotted{};
    if (object)
        OBJ_obj2txt(dotted.data(), dotted.size(), object.get(), 1);
    return fmt::format("OID({})", dotted.data());
}

std::string attribute_value(DerElement value) {
    if (value.tag() == V_ASN1_UTF8STRING || value.tag() == V_ASN1_OBJECT_DESCRIPTOR ||
        (value.tag() >= V_ASN1_NUMERICSTRING && value.tag() <= V_ASN1_GENERALSTRING))
        return std::string(value.content().text());
    if (value.tag() == V_ASN1_BMPSTRING) {
        const auto wide = as_asn1_string(value);
        uint8_t *utf8 = nullptr;
        if (const int size = wide ? ASN1_STRING_to_UTF8(&utf8, wide.get()) : -1; size >= 0) {
            std::string text(utf8, utf8 + size);
            OPENSSL_free(utf8);
            return text;
        }
    }
    return fmt::format("{:02X}", fmt::join(value.content(), ""));
}

/// A name is a sequence of sets, and each set has one or more attributes.
std::string distinguished_name(DerElement name) {
    std::string text;
    for (DerElement set = name.first(); set; set = set.next()) {
        const char *separator = text.empty() ? "" : ", ";
        for (DerElement attribute = set.first(); attribute; attribute = attribute.next()) {
            text.append(std::exchange(separator, " + ")).append(attribute_name(attribute.first()));
            text.append("=").append(attribute_value(attribute.first().next()));
        }
    }
    return text;
}

std::optional<int64_t> read_validity(DerElement date, std::string &text) {
    const auto time = as_asn1_string(date);
    std::tm parts{};
    if (!time || ASN1_TIME_to_tm(time.get(), &parts) != 1)
        return std::nullopt;
    text = fmt::format("{:%FT%T}", parts);
    return timegm(&parts);
}

std::optional<Certificate> read_certificate(Bytes der) {
    const DerElement start = DerElement(der).first().first();
    const DerElement serial = start.tag() == DerElement::context_tag(0) ? start.next() : start;
    const DerElement issuer = serial.next().next(); // it follows the algorithm of the signature
    const DerElement validity = issuer.next();
    const DerElement subject = validity.next();
    if (serial.tag() != DerElement::integer_tag || issuer.tag() != DerElement::sequence_tag ||
        subject.tag() != DerElement::sequence_tag)
        return std::nullopt;

    Certificate found;
    found.subject = distinguished_name(subject);
    found.issuer = distinguished_name(issuer);
    found.serial = fmt::format("{:02X}", fmt::join(serial.content(), ":"));
    std::array<uint8_t, SHA_DIGEST_LENGTH> digest{};
    SHA1(der.data, der.size, digest.data());
    found.fingerprint = fmt::format("{:02x}", fmt::join(digest, ":"));
    found.valid_from = read_validity(validity.first(), found.not_before);
    found.valid_until = read_validity(validity.first().next(), found.not_after);
    return found;
}

} // namespace

std::optional<Certificate> Certificate::parse(Bytes der) {
    std::optional<Certificate> found = read_certificate(der);
    ERR_clear_error();
    return found;
}

size_t Certificate::footprint() const {
    size_t size = sizeof(Certificate);
    for (const std::string *text :
         {&subject, &issuer, &serial, &fingerprint, &not_before, &not_after})
        size += text->capacity();
    return size;
}

CertificateChain certificates_in(Bytes message) {
    CertificateChain chain;
    FieldReader list(FieldReader(message).counted(3));
    for (Bytes der = list.counted(3); !der.empty(); der = list.counted(3))
        chain.push_back(der);
    return chain;
}

} // namespace weir::proto
