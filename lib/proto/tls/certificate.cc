// OpenSSL's `d2i_X509` also decodes the public key, which takes many times as long as a whole
// handshake's parsing. So only the start of a certificate is read here, element by element.
#include "proto/tls/certificate.hh"

#include <array>
#include <memory>

#include <fmt/chrono.h>
#include <openssl/asn1.h>
#include <openssl/err.h>
#include <openssl/objects.h>
#include <openssl/sha.h>

#include "weir/byte_reader.hh"

namespace weir::proto {
namespace {

struct X509Element {
    int tag = -1; ///< -1 if the element is malformed, or not of the universal class
    Bytes whole, contents;
};

/// After a malformed element, nothing is left in `rest`.
X509Element take_x509_element(Bytes &rest) {
    constexpr int malformed = 0x80, indefinite = 0x01;
    const uint8_t *contents = rest.data;
    long size = 0;
    int tag = 0, tag_class = 0;
    if (rest.empty() ||
        (ASN1_get_object(&contents, &size, &tag, &tag_class, static_cast<long>(rest.size)) &
         (malformed | indefinite)) != 0) {
        rest = {};
        return {};
    }
    const Bytes whole = rest.first(contents - rest.data + size);
    rest = rest.after(whole.size);
    return {tag_class == V_ASN1_UNIVERSAL ? tag : -1, whole, whole.after(whole.size - size)};
}

/// Null if OpenSSL finds the element malformed.
template <typename Object>
auto decode_x509_element(const X509Element &element,
                         Object *(*decode)(Object **, const uint8_t **, long),
                         void (*free)(Object *)) {
    const uint8_t *next = element.whole.data;
    return std::unique_ptr<Object, void (*)(Object *)>(
        element.whole.empty() ? nullptr
                              : decode(nullptr, &next, static_cast<long>(element.whole.size)),
        free);
}

std::string attribute_name(const X509Element &type) {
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
    const auto object = decode_x509_element(type, d2i_ASN1_OBJECT, ASN1_OBJECT_free);
    const int number = OBJ_obj2nid(object.get());
    for (const auto &[known, name] : names)
        if (known == number)
            return name;
    std::array<char, 128> dotted{};
    if (object && type.contents.size < dotted.size())
        OBJ_obj2txt(dotted.data(), dotted.size(), object.get(), 1);
    return fmt::format("OID({})", dotted.data());
}

std::string attribute_value(const X509Element &value) {
    if (value.tag == V_ASN1_UTF8STRING || value.tag == V_ASN1_OBJECT_DESCRIPTOR ||
        (value.tag >= V_ASN1_NUMERICSTRING && value.tag <= V_ASN1_GENERALSTRING))
        return std::string(value.contents.text());
    if (value.tag == V_ASN1_BMPSTRING) {
        const auto wide = decode_x509_element(value, d2i_ASN1_BMPSTRING, ASN1_BMPSTRING_free);
        uint8_t *utf8 = nullptr;
        if (const int size = wide ? ASN1_STRING_to_UTF8(&utf8, wide.get()) : -1; size >= 0) {
            std::string text(utf8, utf8 + size);
            OPENSSL_free(utf8);
            return text;
        }
    }
    return fmt::format("{:02X}", fmt::join(value.contents, ""));
}

/// A name is a sequence of sets, and each set has one or more attributes.
std::string distinguished_name(Bytes sets) {
    std::string text;
    while (!sets.empty()) {
        const char *separator = text.empty() ? "" : ", ";
        for (Bytes set = take_x509_element(sets).contents; !set.empty(); separator = " + ") {
            Bytes attribute = take_x509_element(set).contents;
            text.append(separator).append(attribute_name(take_x509_element(attribute)));
            text.append("=").append(attribute_value(take_x509_element(attribute)));
        }
    }
    return text;
}

std::optional<int64_t> read_validity(const X509Element &date, std::string &text) {
    const auto time = decode_x509_element(date, d2i_ASN1_TIME, ASN1_TIME_free);
    std::tm parts{};
    if (!time || ASN1_TIME_to_tm(time.get(), &parts) != 1)
        return std::nullopt;
    text = fmt::format("{:%FT%T}", parts);
    return timegm(&parts);
}

std::optional<Certificate> read_certificate(Bytes der) {
    constexpr uint8_t version_tag = 0xA0;
    Bytes rest = der;
    rest = take_x509_element(rest).contents;
    rest = take_x509_element(rest).contents; // the part that is signed
    if (!rest.empty() && rest[0] == version_tag)
        take_x509_element(rest);
    const X509Element serial = take_x509_element(rest);
    take_x509_element(rest); // the algorithm of the signature
    const X509Element issuer = take_x509_element(rest);
    Bytes validity = take_x509_element(rest).contents;
    const X509Element subject = take_x509_element(rest);
    if (serial.tag != V_ASN1_INTEGER || issuer.tag != V_ASN1_SEQUENCE ||
        subject.tag != V_ASN1_SEQUENCE)
        return std::nullopt;

    Certificate found;
    found.subject = distinguished_name(subject.contents);
    found.issuer = distinguished_name(issuer.contents);
    found.serial = fmt::format("{:02X}", fmt::join(serial.contents, ":"));
    std::array<uint8_t, SHA_DIGEST_LENGTH> digest{};
    SHA1(der.data, der.size, digest.data());
    found.fingerprint = fmt::format("{:02x}", fmt::join(digest, ":"));
    found.valid_from = read_validity(take_x509_element(validity), found.not_before);
    found.valid_until = read_validity(take_x509_element(validity), found.not_after);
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
