// HTTP's requests and replies, in one form for all versions of the protocol.
#pragma once

#include <algorithm>
#include <string>
#include <vector>

#include "weir/exchange.hh"

namespace weir::proxy {

/// Text that is not valid HTTP. The setters below throw it, so no stage can split a message.
struct HttpError : std::invalid_argument {
    explicit HttpError(const char *reason, unsigned status = 400)
        : std::invalid_argument(reason), status(status) {}

    unsigned status;
};

struct Header {
    std::string_view name;
    std::string_view value;
};

/// The end-to-end fields of a message, in order. Names match in any letter case. `Host`,
/// `Content-Length` and the hop-by-hop fields are not among them, since the proxy writes those.
class Headers {
  public:
    explicit Headers(std::pmr::memory_resource &memory) : _fields(&memory) {}

    auto begin() const { return _fields.begin(); }
    auto end() const { return _fields.end(); }
    size_t size() const { return _fields.size(); }

    /// The value of the first field with this name.
    std::optional<std::string_view> get(std::string_view name) const;
    /// The values of all such fields, joined by commas.
    std::string joined(std::string_view name) const;

    /// These two copy the text.
    void add(std::string_view name, std::string_view value);
    void set(std::string_view name, std::string_view value);
    void remove(std::string_view name);
    template <typename Test>
    void remove_if(Test test) {
        _fields.erase(std::remove_if(_fields.begin(), _fields.end(), test), _fields.end());
    }
    /// Adds a field that is known to be valid, and whose text outlives the exchange.
    void borrow(const Header &field);

  private:
    std::pmr::vector<Header> _fields;
};

class HttpHead : public Head {
  public:
    explicit HttpHead(Exchange &x) : headers(x.arena()), _exchange(x) {}

    Headers headers;
    /// The size of the body, if it is known. A stage that changes the size must set or clear it.
    std::optional<uint64_t> length;
    /// As it arrived: 10, 11 or 20.
    unsigned version = 11;

  protected:
    Exchange &_exchange;
};

class HttpRequest final : public HttpHead {
  public:
    static constexpr Direction direction = Direction::request;
    using HttpHead::HttpHead;

    std::string_view method() const { return _method; }
    /// The path and the query, as the server will get them.
    std::string_view target() const { return _target; }
    /// With the port, if the client gave one.
    std::string_view host() const { return _host; }
    /// The path as RFC 3986 normalises it: no dot segments, and no needless percent signs.
    std::string_view path() const;
    /// What follows the path, with its question mark.
    std::string_view query() const {
        return _target.substr(std::min(_target.find('?'), _target.size()));
    }
    /// Whether the method changes nothing on the server, and whether it may be repeated.
    bool is_safe() const;
    bool is_idempotent() const;

    void set_method(std::string_view method);
    void set_target(std::string_view target);
    void set_host(std::string_view host);
    /// Puts `path` in the target, so that the server gets the path by which a stage has decided.
    void normalise_target();

    /// The protocol that the client offers to switch to, such as `websocket`.
    std::string_view upgrade;
    /// Whether the client declared a body, even an empty one.
    bool has_body = false;
    /// It may be repeated even if its method says otherwise.
    bool may_repeat = false;
    /// Whether replies such as 103 are passed on.
    bool takes_interim_replies = true;
    /// The client has said that no request follows. A delegated program is told so too, unless a
    /// stage that needs `call_next` later clears this.
    bool is_last = false;

  private:
    std::string_view _method = "GET";
    std::string_view _target = "/";
    std::string_view _host;
    mutable std::string_view _path;
};

class HttpReply final : public HttpHead {
  public:
    static constexpr Direction direction = Direction::reply;
    HttpReply(Exchange &x, unsigned status);

    unsigned status() const { return _status; }
    std::string_view reason() const { return _reason; }
    /// Sets the usual reason too.
    void set_status(unsigned status);
    void set_reason(std::string_view reason);

    /// They are known once the last of the body has arrived.
    Headers trailers;
    /// The protocol that a 101 switches to.
    std::string_view upgrade;
    /// Whether the proxy made it, as an error of its own.
    bool is_refusal = false;
    /// Whether only the end of the connection ends the body, so that a cut cannot be noticed.
    bool ends_at_close = false;

  private:
    unsigned _status = 200;
    std::string_view _reason;
};

/// A reply with only a `Date`, for `Exchange::answer`. The status must be 200 or above.
HttpReply &make_reply(Exchange &x, unsigned status);
/// Return this step to answer with a text. `headers` are added to the reply.
Step respond(Exchange &x, unsigned status, std::string_view text,
             std::initializer_list<Header> headers = {
                 {"Content-Type", "text/plain; charset=utf-8"}});

/// A request of a stage's own, for `Exchange::call`.
struct Call {
    std::string target = "/";
    std::string method = "GET";
    std::string host{}; ///< the server's name if it is empty
    std::vector<std::pair<std::string, std::string>> headers{};
    std::string body{};
    /// A member of the pool, in place of the one that its policy chooses.
    std::string server{};
    Time timeout = 10 * second;
    /// It may be repeated on another server, whatever its method.
    bool is_idempotent = false;
};

struct Answer {
    /// A longer body makes the call fail.
    static constexpr size_t max_size = 64 * mebibyte;

    bool ok() const { return status / 100 == 2; }

    /// It is 0 if no whole reply came in time.
    unsigned status = 0;
    std::vector<std::pair<std::string, std::string>> headers;
    std::string body;
};

} // namespace weir::proxy
