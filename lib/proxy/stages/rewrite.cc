#include "proxy/stages/rewrite.hh"

#include <fmt/format.h>

#include "proxy/http/path.hh"
#include "proxy/http/syntax.hh"

namespace weir::proxy {

Field::Field(std::string_view text, bool has_value) {
    std::string_view rest = text;
    name = ascii::trim(ascii::take_until(rest, ':'));
    value = ascii::trim(rest);
    if (!is_token(name) || !is_field_value(value) || has_value == value.empty())
        throw std::invalid_argument(
            fmt::format("{:?} is not {}", text, has_value ? "of the form Name: value" : "a name"));
    if (own_field(name) != OwnField::none)
        throw std::invalid_argument(fmt::format("the proxy writes {} itself", name));
}

void FieldEdits::apply(Headers &headers) const {
    for (const std::vector<Field> *fields : {&removed, &replaced})
        for (const Field &field : *fields)
            headers.remove_if(
                [&](const Header &other) { return may_be_taken_for(other.name, field.name); });
    for (const std::vector<Field> *fields : {&replaced, &added})
        for (const Field &field : *fields)
            headers.borrow({field.name, field.value});
}

void Rewrite::check() const {
    if (!host.empty() && !is_host(host))
        throw std::invalid_argument(fmt::format("{:?} is not a host", host));
    for (const std::string &prefix : {old_prefix, new_prefix})
        if (!prefix.empty() && (prefix.front() != '/' || normal_path(prefix) != prefix ||
                                prefix.find_first_of("?# ") != std::string::npos))
            throw std::invalid_argument(fmt::format("{:?} is not a normalised path", prefix));
}

Step RewriteStage::request(Exchange &x, NoState &) {
    auto &request = x.head<HttpRequest>();
    _rewrite.request.apply(request.headers);
    if (!_rewrite.host.empty())
        request.set_host(_rewrite.host);
    const std::string &prefix = _rewrite.old_prefix;
    if (prefix.empty() || request.path().substr(0, prefix.size()) != prefix)
        return Step::next();

    std::string_view rest = request.path().substr(prefix.size());
    if (_rewrite.new_prefix.back() == '/' && prefix.back() != '/' && rest.substr(0, 1) == "/")
        rest.remove_prefix(1);
    const std::string path = _rewrite.new_prefix + std::string(rest);
    // With the prefixes /a and /b/, the path /a../c must not climb out of /b/.
    if (hides_dot_segments(path))
        return Step::reply(400);
    request.set_target(path + std::string(request.query()));
    return Step::next();
}

Step RewriteStage::reply(Exchange &x, NoState &) {
    _rewrite.reply.apply(x.head<HttpReply>().headers);
    return Step::next();
}

Step RespondStage::request(Exchange &x, NoState &) {
    const auto &request = x.head<HttpRequest>();
    HttpReply &reply = make_reply(x, _reply.status);
    reply.length = _reply.text.size();
    if (!_reply.text.empty())
        reply.headers.borrow({"Content-Type", "text/plain; charset=utf-8"});
    if (!_reply.redirect.empty()) {
        std::string_view host = request.host();
        if (host.back() != ']')
            host = host.substr(0, host.rfind(':'));
        reply.headers.add(
            "Location",
            (_reply.redirect == "https" ? "https://" + std::string(host) : _reply.redirect) +
                std::string(request.target() == "*" ? "/" : request.target()));
    }
    _reply.fields.apply(reply.headers);
    return x.answer(reply, Slices(_reply.text));
}

} // namespace weir::proxy
