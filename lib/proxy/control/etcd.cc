#include "proxy/control/etcd.hh"

#include <fmt/format.h>
#include <openssl/evp.h>
#include <rapidjson/document.h>

#include "base/ascii.hh"
#include "base/base64.hh"
#include "base/text_file.hh"
#include "output/json_writer.hh"
#include "proxy/http/syntax.hh"

namespace weir::proxy::etcd {
namespace {

using Json = rapidjson::Value;

constexpr Time etcd_patience = 3 * second;
constexpr float max_load = 1e6;

std::string encoded(std::string_view bytes) {
    std::string text((bytes.size() + 2) / 3 * 4, '\0');
    EVP_EncodeBlock(reinterpret_cast<uint8_t *>(text.data()), ascii::bytes_of(bytes).data,
                    static_cast<int>(bytes.size()));
    return text;
}

std::string decoded(std::string_view text) {
    Base64 decoder;
    std::vector<uint8_t> bytes;
    for (const char letter : text)
        decoder.add(letter, bytes);
    return {bytes.begin(), bytes.end()};
}

Call post(std::string_view path, std::string body) {
    Call call{fmt::format("/v3/{}", path), "POST"};
    call.headers = {{"Content-Type", "application/json"}};
    call.body = std::move(body);
    call.timeout = etcd_patience;
    call.is_idempotent = true;
    return call;
}

std::string put_request(const Entry &entry) {
    return fmt::format(R"({{"key":"{}","value":"{}","lease":{}}})", encoded(entry.key),
                       encoded(entry.value),
                       output::json_string(entry.lease.empty() ? "0" : entry.lease));
}

/// The gateway leaves out the members that are zero or empty, so a missing one is null.
const Json &member(const Json &object, const char *name) {
    static const Json null;
    return object.IsObject() && object.HasMember(name) ? object[name] : null;
}

std::string text_in(const Json &object, const char *name) {
    const Json &value = member(object, name);
    return value.IsString() ? std::string(value.GetString(), value.GetStringLength()) : "";
}

template <typename Visit>
void for_each_in(const Json &object, const char *name, Visit visit) {
    if (const Json &array = member(object, name); array.IsArray())
        for (const Json &element : array.GetArray())
            visit(element);
}

Entry entry_of(const Json &pair) {
    return {decoded(text_in(pair, "key")), decoded(text_in(pair, "value")), text_in(pair, "lease")};
}

void read_json(std::string_view text, rapidjson::Document &document) {
    document.Parse<rapidjson::kParseIterativeFlag>(text.data(), text.size());
}

} // namespace

bool is_pool_name(std::string_view name) {
    static constexpr ByteSet name_bytes = alphanumerics_and("-._@");
    return consists_of(name, name_bytes);
}

Call range(std::string_view key, std::string_view end) {
    return post("kv/range",
                fmt::format(R"({{"key":"{}","range_end":"{}"}})", encoded(key), encoded(end)));
}

Call watch(std::string_view key, std::string_view end, int64_t revision) {
    return post("watch", fmt::format(R"({{"create_request":{{"key":"{}","range_end":"{}",)"
                                     R"("start_revision":"{}"}}}})",
                                     encoded(key), encoded(end), revision));
}

Call put(const Entry &entry) {
    return post("kv/put", put_request(entry));
}

Call create(const Entry &entry) {
    const std::string key = encoded(entry.key);
    const std::string read = fmt::format(R"({{"request_range":{{"key":"{}"}}}})", key);
    return post("kv/txn", fmt::format(R"({{"compare":[{{"key":"{0}","target":"CREATE",)"
                                      R"("result":"EQUAL","create_revision":"0"}}],)"
                                      R"("success":[{{"request_put":{1}}},{2}],"failure":[{2}]}})",
                                      key, put_request(entry), read));
}

Call grant(Time time_to_live) {
    return post("lease/grant", fmt::format(R"({{"TTL":"{}"}})", time_to_live / second));
}

Call keep_alive(std::string_view lease) {
    return post("lease/keepalive", fmt::format(R"({{"ID":{}}})", output::json_string(lease)));
}

Call revoke(std::string_view lease) {
    return post("lease/revoke", fmt::format(R"({{"ID":{}}})", output::json_string(lease)));
}

std::optional<Reply> parse(std::string_view json) {
    rapidjson::Document document;
    read_json(json, document);
    // The replies of a stream are wrapped.
    const Json &body = member(document, "result").IsObject() ? document["result"] : document;
    if (!member(body, "header").IsObject())
        return std::nullopt;
    Reply reply;
    reply.revision = number_in<int64_t>(text_in(body["header"], "revision")).value_or(0);
    reply.is_cancelled = member(body, "canceled").IsTrue();
    if (number_in<int64_t>(text_in(body, "TTL")) > 0)
        reply.lease = text_in(body, "ID");
    const auto add = [&](const Json &pair) { reply.entries.push_back(entry_of(pair)); };
    for_each_in(body, "kvs", add);
    for_each_in(body, "responses",
                [&](const Json &part) { for_each_in(member(part, "response_range"), "kvs", add); });
    for_each_in(body, "events", [&](const Json &event) {
        add(member(event, "kv"));
        reply.entries.back().is_deleted = text_in(event, "type") == "DELETE";
    });
    return reply;
}

float load_in(std::string_view value) {
    rapidjson::Document document;
    read_json(value, document);
    const Json &load = member(document, "load");
    return load.IsNumber() ? static_cast<float>(std::clamp<double>(load.GetDouble(), 0, max_load))
                           : 0;
}

} // namespace weir::proxy::etcd
