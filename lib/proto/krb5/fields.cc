#include "proto/krb5/fields.hh"

#include <fmt/core.h>

#include <algorithm>
#include <stdexcept>

#include "base/text_file.hh"
#include "proto/krb5/names.hh"

namespace weir::proto {
namespace {

using Krb5Number = std::optional<int32_t> Krb5Message::*;

FieldSpec principal_field(std::string_view name, std::string_view meaning,
                          Krb5Name Krb5Message::*principal) {
    const auto get = [principal](const Krb5Transaction &krb5) {
        const Krb5Name &value = krb5.message.*principal;
        return value ? std::optional(value.text()) : std::nullopt;
    };
    return field<Krb5Transaction>(name, meaning, get).logged_if_empty().logged_if_absent("<empty>");
}

FieldSpec parts_field(std::string_view name, std::string_view meaning,
                      Krb5Name Krb5Message::*principal) {
    const auto write = [principal](const Krb5Transaction &krb5, FieldValue &out) {
        if (const Krb5Name &value = krb5.message.*principal)
            out.list([&] { value.for_each_part([&](std::string_view part) { out.text(part); }); });
    };
    return structured_field<Krb5Transaction>(name, meaning, write).not_logged();
}

/// A field that `describe` computes from a number, if the message has that.
template <typename Describe>
FieldSpec code_field(std::string_view name, std::string_view meaning, Krb5Number number,
                     Describe describe) {
    return field<Krb5Transaction>(name, meaning, [number, describe](const Krb5Transaction &krb5) {
        const std::optional<int32_t> &code = krb5.message.*number;
        return code ? std::optional(describe(*code)) : std::nullopt;
    });
}

std::optional<std::string> failed_request_of(const Krb5Transaction &krb5) {
    if (!krb5.message.error_code)
        return std::nullopt;
    return krb5.request_type == 0 ? "UNKNOWN" : krb5_type_name(krb5.request_type);
}

std::vector<FieldSpec> krb5_fields() {
    return {
        field<Krb5Transaction>(
            "msg_type", "The type of the message, such as `KRB_AS_REQ`.",
            [](const Krb5Transaction &krb5) { return krb5_type_name(krb5.message.type); }),
        field<Krb5Transaction>("failed_request",
                               "For an error, the type of the request, or `UNKNOWN`.",
                               failed_request_of),
        code_field("error_code", "The error, such as `KDC_ERR_PREAUTH_FAILED`.",
                   &Krb5Message::error_code, krb5_error_name),
        principal_field("cname", "The client's name.", &Krb5Message::client),
        field<Krb5Transaction>("realm", "The realm of a request, or the client's in a response.",
                               [](const Krb5Transaction &krb5) { return krb5.message.realm; })
            .logged_if_empty()
            .logged_if_absent("<empty>"),
        principal_field("sname", "The service's name, such as `krbtgt/EXAMPLE.ORG`.",
                        &Krb5Message::service),
        code_field("encryption", "The cipher of the part of a reply that is for the client.",
                   &Krb5Message::encryption, krb5_encryption_name)
            .logged_if_absent("<none>"),
        field<Krb5Transaction>("weak_encryption",
                               "Whether that cipher is neither AES nor Camellia.",
                               [](const Krb5Transaction &krb5) {
                                   const std::optional<int32_t> &type = krb5.message.encryption;
                                   return type && is_weak_krb5_encryption(*type);
                               })
            .logged_if_empty(),
        code_field("ticket_encryption", "The cipher of the ticket in a reply.",
                   &Krb5Message::ticket_encryption, krb5_encryption_name),
        code_field("ticket_weak_encryption",
                   "Whether the ticket's cipher is neither AES nor Camellia.",
                   &Krb5Message::ticket_encryption, is_weak_krb5_encryption)
            .logged_if_empty(),
        parts_field("cname_parts", "Each part of the client's name.", &Krb5Message::client)
            .as_buffer({{"krb5.cname", "krb5_cname"}, {krb5_event::response}}),
        parts_field("sname_parts", "Each part of the service's name.", &Krb5Message::service)
            .as_buffer({{"krb5.sname", "krb5_sname"}, {krb5_event::response}}),
    };
}

TransactionTest ticket_encryption_test(std::string_view argument, Dialect) {
    argument = trimmed(argument);
    const bool wants_weak = argument == "weak", wants_strong = argument == "!weak";
    std::vector<int32_t> types;
    for (const std::string &word : words_in(wants_weak || wants_strong ? "" : argument)) {
        const std::optional<int32_t> type = find_krb5_encryption(word);
        if (!type)
            throw std::invalid_argument(fmt::format("'{}' is no encryption type", word));
        types.push_back(*type);
    }
    if (types.empty() && !wants_weak && !wants_strong)
        throw std::invalid_argument("needs 'weak', '!weak' or a list of encryption types");
    return [types, wants_weak](const Transaction &transaction) {
        const auto &krb5 = static_cast<const Krb5Transaction &>(transaction);
        const std::optional<int32_t> &type = krb5.message.ticket_encryption;
        return type && (types.empty() ? is_weak_krb5_encryption(*type) == wants_weak
                                      : std::count(types.begin(), types.end(), *type) != 0);
    };
}

std::vector<TestSpec> krb5_tests() {
    return {
        number_test<Krb5Transaction>({{"krb5_msg_type"}}, "The type of the message, by its number.",
                                     "10",
                                     [](const Krb5Transaction &krb5) { return krb5.message.type; }),
        number_test<Krb5Transaction>(
            {{"krb5_err_code"}, {krb5_event::response}}, "The number of an error.", "6",
            [](const Krb5Transaction &krb5) { return krb5.message.error_code; }),
        {{{"krb5.ticket_encryption"}, {krb5_event::response}},
         "The cipher of the ticket in a reply: `weak`, `!weak`, or a list of names and numbers.",
         "rc4-hmac,24",
         ticket_encryption_test},
    };
}

} // namespace

const Schema &krb5_schema() {
    static const Schema schema{
        "krb5",
        "The messages between Kerberos clients and their key distribution centre.",
        {{"request", "An AS-REQ or a TGS-REQ is whole.", EventSpec::message, true, to_server},
         {"response", "An AS-REP, a TGS-REP or an error is whole.", EventSpec::message, true,
          to_client}},
        krb5_fields(),
        Schema::every_event,
        krb5_tests()};
    return schema;
}

} // namespace weir::proto
