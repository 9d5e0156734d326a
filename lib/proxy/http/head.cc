#include "proxy/core/client.hh"
#include "proxy/http/date.hh"
#include "proxy/http/path.hh"
#include "proxy/http/status.hh"
#include "proxy/http/syntax.hh"
#include "weir/http_head.hh"

namespace weir::proxy {

std::optional<std::string_view> Headers::get(std::string_view name) const {
    for (const Header &field : _fields)
        if (ascii::same(field.name, name))
            return field.value;
    return std::nullopt;
}

std::string Headers::joined(std::string_view name) const {
    std::string list;
    for (const Header &field : _fields)
        if (ascii::same(field.name, name))
            list.append(list.empty() ? "" : ", ").append(field.value);
    return list;
}

void Headers::add(std::string_view name, std::string_view value) {
    if (!is_token(name))
        throw HttpError("a field's name is not a token");
    if (!is_field_value(value))
        throw HttpError("a field's value has a control byte");
    if (own_field(name) != OwnField::none)
        throw HttpError("only the proxy may write Host, a length or a hop-by-hop field");
    value = ascii::trim(value);
    auto *text = static_cast<char *>(
        _fields.get_allocator().resource()->allocate(name.size() + value.size(), 1));
    char *after_name = text + name.copy(text, name.size());
    borrow({{text, name.size()}, {after_name, value.copy(after_name, value.size())}});
}

void Headers::set(std::string_view name, std::string_view value) {
    remove(name);
    add(name, value);
}

void Headers::remove(std::string_view name) {
    remove_if([&](const Header &field) { return ascii::same(field.name, name); });
}

void Headers::borrow(const Header &field) {
    if (_fields.capacity() == 0)
        _fields.reserve(12);
    _fields.push_back(field);
}

std::string_view HttpRequest::path() const {
    if (_path.empty()) {
        _path = _target.substr(0, _target.find('?'));
        if (needs_normalising(_path))
            _path = _exchange.keep(normal_path(_path));
    }
    return _path;
}

void HttpRequest::normalise_target() {
    if (path().data() != _target.data())
        set_target(std::string(path()).append(query()));
}

bool HttpRequest::is_safe() const {
    return _method == "GET" || _method == "HEAD" || _method == "OPTIONS" || _method == "TRACE";
}

bool HttpRequest::is_idempotent() const {
    return may_repeat || is_safe() || _method == "PUT" || _method == "DELETE";
}

void HttpRequest::set_method(std::string_view method) {
    if (!is_token(method))
        throw HttpError("the method is not a token");
    // Some servers fold the case of a method, and would answer `head` without the body we expect.
    if (std::any_of(method.begin(), method.end(), ascii::is_lower))
        throw HttpError("the method is not in upper case");
    if (method == "CONNECT" || method == "PRI")
        throw HttpError("the method is not served", 501);
    _method = _exchange.keep(method);
}

void HttpRequest::set_target(std::string_view target) {
    const auto is_allowed = [](char byte) {
        return static_cast<uint8_t>(byte) > ' ' && byte != '\x7F' && byte != '#';
    };
    const bool is_whole_server = target == "*" && _method == "OPTIONS";
    if (!is_whole_server &&
        (target.substr(0, 1) != "/" || !std::all_of(target.begin(), target.end(), is_allowed)))
        throw HttpError("the target is not a path");
    _target = _exchange.keep(target);
    _path = {};
}

void HttpRequest::set_host(std::string_view host) {
    if (!is_host(host))
        throw HttpError("the host is not a name or an address");
    _host = _exchange.keep(host);
}

HttpReply::HttpReply(Exchange &x, unsigned status) : HttpHead(x), trailers(x.arena()) {
    set_status(status);
}

void HttpReply::set_status(unsigned status) {
    if (status < 100 || status > 999)
        throw HttpError("the status does not have three digits");
    _status = status;
    _reason = reason_of(status);
}

void HttpReply::set_reason(std::string_view reason) {
    if (reason == _reason)
        return;
    if (!is_field_value(reason))
        throw HttpError("the reason has a control byte");
    _reason = _exchange.keep(reason);
}

HttpReply &make_reply(Exchange &x, unsigned status) {
    if (status < 200 || !x.find_head<HttpRequest>())
        throw std::logic_error("only an HTTP request can be answered, and with a status from 200");
    auto &reply = x.make<HttpReply>(x, status);
    reply.headers.add("Date", http_date(x.client().lane.scheduler.wall_time()));
    return reply;
}

Step respond(Exchange &x, unsigned status, std::string_view text,
             std::initializer_list<Header> headers) {
    HttpReply &reply = make_reply(x, status);
    reply.length = text.size();
    for (const Header &field : headers)
        reply.headers.add(field.name, field.value);
    return x.answer(reply, Slices(text));
}

} // namespace weir::proxy
