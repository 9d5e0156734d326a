#include "proto/tls/rule_tests.hh"

#include <charconv>
#include <ctime>
#include <stdexcept>

#include <fmt/format.h>

#include "base/ascii.hh"
#include "base/text_file.hh"
#include "proto/rule_argument.hh"
#include "proto/tls/fields.hh"
#include "proto/tls/parser.hh"

namespace weir::proto {
namespace {

const TlsDetail &as_tls(const Transaction &transaction) {
    return static_cast<const TlsDetail &>(transaction);
}

const Certificate *senders_certificate(const Transaction &transaction) {
    const TlsDetail &tls = as_tls(transaction);
    return tls.summary.end(tls.of_client).certificate.get();
}

TestSpec certificate_text_test(std::string_view keyword, std::string_view meaning,
                               std::string_view example, std::string Certificate::*part) {
    return {{{keyword}, from_tls_certificates},
            meaning,
            example,
            [part](std::string_view argument, Dialect) -> TransactionTest {
                argument = trimmed(argument);
                const bool is_negated = skip_prefix(argument, "!");
                return [part, is_negated,
                        wanted = std::string(unquoted_argument(argument))](const Transaction &tls) {
                    const Certificate *certificate = senders_certificate(tls);
                    return certificate &&
                           ((certificate->*part).find(wanted) != std::string::npos) != is_negated;
                };
            }};
}

/// As in Suricata, a plain number counts seconds since 1970, even if it looks like a year.
int64_t rule_date(std::string_view text) {
    if (const std::optional<int64_t> seconds = number_in<int64_t>(text))
        return *seconds;
    const std::string date(trimmed(text));
    for (const char *format :
         {"%Y-%m", "%Y-%m-%d", "%Y-%m-%d %H", "%Y-%m-%d %H:%M", "%Y-%m-%d %H:%M:%S", "%Y-%m-%dT%H",
          "%Y-%m-%dT%H:%M", "%Y-%m-%dT%H:%M:%S"}) {
        std::tm parts{};
        parts.tm_mday = 1;
        if (const char *rest = strptime(date.c_str(), format, &parts); rest && *rest == '\0')
            return timegm(&parts);
    }
    throw std::invalid_argument("needs a date such as 2024-05-01 or 2024-05-01T12:00:00");
}

/// Both ends belong to the period.
std::pair<int64_t, int64_t> rule_period(std::string_view text) {
    text = trimmed(text);
    if (const size_t mark = text.find("<>"); mark != std::string_view::npos) {
        const std::pair period(rule_date(text.substr(0, mark)), rule_date(text.substr(mark + 2)));
        if (period.first >= period.second)
            throw std::invalid_argument("its second date must be later than its first");
        return period;
    }
    if (skip_prefix(text, "<"))
        return {INT64_MIN, rule_date(text)};
    if (skip_prefix(text, ">"))
        return {rule_date(text), INT64_MAX};
    return {rule_date(text), rule_date(text)};
}

constexpr EventNumbers from_server_certificate = {tls_event::server_certificate,
                                                  tls_event::server_state};

TestSpec certificate_date_test(std::string_view keyword, std::string_view meaning,
                               std::optional<int64_t> Certificate::*part) {
    return {{{keyword}, from_server_certificate},
            meaning,
            "1998-05-01<>2008-05-01",
            [part](std::string_view argument, Dialect) -> TransactionTest {
                return [part, period = rule_period(argument)](const Transaction &tls) {
                    const Certificate *certificate = senders_certificate(tls);
                    const std::optional<int64_t> date =
                        certificate ? certificate->*part : std::nullopt;
                    return date && period.first <= *date && *date <= period.second;
                };
            }};
}

TestSpec expiry_test(std::string_view keyword, std::string_view meaning, bool wants_expired) {
    return {{{keyword}, from_server_certificate},
            meaning,
            "",
            [wants_expired](std::string_view argument, Dialect) -> TransactionTest {
                if (!trimmed(argument).empty())
                    throw std::invalid_argument("takes no value");
                return [wants_expired](const Transaction &tls) {
                    const Certificate *certificate = senders_certificate(tls);
                    return certificate && certificate->valid_until &&
                           (as_tls(tls).time / second > *certificate->valid_until) == wants_expired;
                };
            }};
}

std::optional<uint32_t> server_chain_length(const TlsDetail &tls) {
    const uint32_t length = tls.summary.end(false).chain_length;
    return length != 0 ? std::optional(length) : std::nullopt;
}

/// The version of the sender's hello, or else of its latest record.
uint16_t senders_version(const Transaction &transaction) {
    const TlsDetail &tls = as_tls(transaction);
    const uint16_t of_hello = tls.of_client ? tls.summary.client_version : tls.summary.version;
    return of_hello != 0 ? of_hello : tls.record_version;
}

uint16_t without_draft(uint16_t version) {
    return version >> 8 == 0x7F ? TlsHello::tls_1_3 : version;
}

TransactionTest parse_tls_version(std::string_view argument, Dialect) {
    std::string_view text = unquoted_argument(argument);
    if (text.size() == 3 && text >= "1.0" && text <= "1.3")
        return [wanted = TlsHello::ssl_3 + 1 + (text[2] - '0')](const Transaction &tls) {
            return without_draft(senders_version(tls)) == wanted;
        };
    uint16_t wanted = 0;
    if (!skip_prefix(text, "0x") || text.size() != 4 ||
        std::from_chars(text.data(), text.data() + text.size(), wanted, 16).ptr !=
            text.data() + text.size())
        throw std::invalid_argument(
            "needs 1.0, 1.1, 1.2, 1.3, or four hexadecimal digits after 0x");
    return [wanted](const Transaction &tls) { return senders_version(tls) == wanted; };
}

/// A list such as `client_hello,!server_hello`, which holds if any of its items does.
struct NamedBits {
    /// The first of `names` is bit 0.
    NamedBits(std::string_view list, const std::vector<std::string_view> &names) {
        std::string items = lower_case(unquoted_argument(list));
        std::replace(items.begin(), items.end(), '|', ',');
        for (const std::string &word : words_in(items)) {
            std::string_view name = word;
            const bool is_negated = skip_prefix(name, "!");
            const auto found = std::find(names.begin(), names.end(), name);
            if (found == names.end())
                throw std::invalid_argument(
                    fmt::format("has '{}', which is none of {}", name, fmt::join(names, ", ")));
            (is_negated ? absent : present) |= 1U << (found - names.begin());
        }
        if ((present | absent) == 0)
            throw std::invalid_argument("needs a value");
    }
    bool accepts(unsigned bits) const { return (bits & present) != 0 || (~bits & absent) != 0; }

    unsigned present = 0;
    unsigned absent = 0;
};

TransactionTest parse_ssl_state(std::string_view argument, Dialect) {
    const NamedBits wanted(
        argument, {"client_hello", "server_hello", "client_keyx", "server_keyx", "unknown"});
    return [wanted](const Transaction &tls) { return wanted.accepts(as_tls(tls).states); };
}

TransactionTest parse_ssl_version(std::string_view argument, Dialect dialect) {
    std::vector<std::string_view> names = {"sslv2", "sslv3", "tls1.0", "tls1.1", "tls1.2"};
    if (dialect != Dialect::suricata)
        return [wanted = NamedBits(argument, names)](const Transaction &tls) {
            return wanted.accepts(as_tls(tls).versions_seen);
        };
    names.emplace_back("tls1.3");
    const NamedBits wanted(argument, names);
    if (wanted.present != 0 && wanted.absent != 0)
        throw std::invalid_argument("must negate all of its versions, or none");
    const unsigned accepted = wanted.present != 0 ? wanted.present : ~wanted.absent;
    return [accepted](const Transaction &tls) {
        return (tls_version_bit(without_draft(senders_version(tls))) & accepted) != 0;
    };
}

} // namespace

std::vector<TestSpec> certificate_rule_tests() {
    return {
        certificate_text_test("tls.subject",
                              "The subject of the sender's certificate contains the text.",
                              "\"CN=*.example.org\"", &Certificate::subject),
        certificate_text_test("tls.issuerdn",
                              "The issuer of the sender's certificate contains the text.",
                              "!\"O=Example\"", &Certificate::issuer),
        certificate_text_test(
            "tls.fingerprint",
            "The SHA-1 of the sender's certificate, in lower case, contains the text.",
            "\"f3:40:21:48\"", &Certificate::fingerprint),
        certificate_date_test(
            "tls_cert_notbefore",
            "When the server's certificate becomes valid. `<`, `>` and `<>` include the dates that "
            "they name. A plain number is seconds since 1970.",
            &Certificate::valid_from),
        certificate_date_test(
            "tls_cert_notafter",
            "When the server's certificate expires, compared as in `tls_cert_notbefore`.",
            &Certificate::valid_until),
        expiry_test("tls_cert_expired", "The server's certificate had expired when it was sent.",
                    true),
        expiry_test(
            "tls_cert_valid",
            "The server's certificate had not expired when it was sent. Nothing else is checked.",
            false),
        number_test<TlsDetail>({{"tls.cert_chain_len"}, from_server_certificate},
                               "How many certificates the server has sent.", ">2",
                               server_chain_length),
    };
}

std::vector<TestSpec> tls_rule_tests() {
    std::vector<TestSpec> tests = certificate_rule_tests();
    const EventNumbers messages =
        from_tls_certificates | EventNumbers{tls_event::client_hello, tls_event::server_hello};
    tests.push_back({{{"tls.version"}, messages},
                     "The highest version that the client offers, or the one that the server "
                     "chose. `1.3` includes its drafts, and a number such as `0x7f12` names one.",
                     "1.2",
                     parse_tls_version});
    tests.push_back({{{"ssl_version"}, messages, Dialects::all()},
                     "Any of `sslv2`, `sslv3` and `tls1.0` to `tls1.3`. Suricata tests the version "
                     "that `tls.version` does. Snort has no `tls1.3`, and tests whether either end "
                     "has sent a record or a hello of that version.",
                     "sslv2,sslv3",
                     parse_ssl_version});
    tests.push_back(
        {{{"ssl_state"}, {tls_event::client_state, tls_event::server_state}, Dialects::all()},
         "The sender's message is any of `client_hello`, `server_hello`, `client_keyx`, "
         "`server_keyx` and `unknown`. Beside a content of the raw stream, any message counts that "
         "it has sent since the other end last spoke.",
         "client_hello,server_hello",
         parse_ssl_state});
    return tests;
}

} // namespace weir::proto
