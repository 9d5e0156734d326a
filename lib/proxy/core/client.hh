// A client's connection, and the two ends between which an exchange runs.
#pragma once

#include "proxy/core/channel.hh"
#include "proxy/core/pipeline.hh"

namespace weir::proxy {

class Backend;
class ServerLink;

/// The client's side of one exchange.
class Requester {
  public:
    virtual void on_interim(const Head &) {}
    /// The reply's head has passed every stage. It comes with the first bytes of the body.
    virtual void on_reply(Slices &body, bool last) = 0;
    virtual void on_reply_body(Slices &body, bool last) = 0;
    /// It is called exactly once. The exchange may then be retired.
    virtual void on_done() = 0;
    /// The bytes of the reply that wait to be written.
    virtual size_t reply_backlog() const = 0;
    virtual void resume_request() = 0;
    virtual const Exchange *awaited() const { return nullptr; }
    virtual Channel *reply_bypass() { return nullptr; }
    virtual void on_reply_bypassed(size_t /*size*/) {}

  protected:
    ~Requester() = default;
};

/// The side of an exchange that takes the request and produces the reply.
class Responder {
  public:
    virtual void on_request(Slices &body, bool last) = 0;
    virtual void on_request_body(Slices &body, bool last) = 0;
    /// The exchange no longer needs it, and does not call it again.
    virtual void on_cancel() = 0;
    virtual size_t request_backlog() const = 0;
    /// The bytes of the request that it holds, with those that it keeps for a retry.
    virtual size_t request_memory() const { return request_backlog(); }
    virtual void resume_reply() = 0;
    /// Whether the request waits for a connection to a server.
    virtual bool is_queued() const { return false; }
    virtual Channel *request_bypass() { return nullptr; }
    virtual void on_request_bypassed(size_t /*size*/) {}

  protected:
    ~Responder() = default;
};

/// A timer, a call or a job that a stage waits for.
class Pending : public Retirable {
  public:
    /// After this it must not call `Exchange::complete`.
    virtual void cancel() = 0;
    virtual bool is_timer() const { return false; }

    size_t hop = 0;
};

/// What the runtime must know of a protocol.
class Protocol : public std::enable_shared_from_this<Protocol> {
  public:
    /// How a request may travel to a server.
    struct Traits {
        bool is_idempotent = false;
        /// It may follow and precede other clients' requests on a connection.
        bool may_pipeline = false;
        /// Its connection must never serve another client.
        bool is_private = false;
        /// A used connection has just failed it, and the others may be as old.
        bool wants_new_link = false;
        /// What the policy `hash` chooses by. If it is empty, the client's address is used.
        std::string_view key;
    };

    virtual ~Protocol() = default;

    virtual std::unique_ptr<Session> make_session(Client &client, Channel &channel,
                                                  Node &first) const = 0;
    virtual std::unique_ptr<ServerLink> make_link(std::shared_ptr<Backend> backend) const = 0;
    virtual Traits traits(Exchange &x) const = 0;
    /// Protocols of one kind may use each other's connections to servers.
    virtual const void *kind() const { return this; }
    /// What `Step::reply` stands for.
    virtual Step refusal(Exchange &, unsigned /*status*/) const { return Step::abort(); }
};

/// What the exchanges of one connection share.
class Client {
  public:
    Client(Lane &lane, const ClientLimits &limits) : lane(lane), limits(limits) {}

    /// The object of this type, or null. A module's types differ from those of its next version.
    void *find(const std::type_info &type) const {
        for (const Attachment &attachment : _attachments)
            if (attachment.type == &type)
                return attachment.object.get();
        return nullptr;
    }
    /// `code` keeps the module that made the object loaded.
    void *attach(const std::type_info &type, std::shared_ptr<void> object,
                 std::shared_ptr<void> code) {
        return _attachments.emplace_back(Attachment{std::move(code), std::move(object), &type})
            .object.get();
    }

    Lane &lane;
    const ClientLimits &limits;
    Endpoint peer;
    Endpoint local;
    /// Null for a call of the proxy's own.
    Channel *channel = nullptr;
    /// If stages stand before the framer, this is the channel that the framer reads.
    Channel *framed_channel = nullptr;
    bool is_tls = false;
    /// The kernel sent it here in place of `local`, which is where it wanted to go.
    bool is_intercepted = false;
    /// It is a call of the proxy's own, and has no addresses.
    bool is_internal = false;
    /// It has used a scheme such as NTLM, so its later requests are authorised without any field.
    bool is_authenticated = false;
    bool is_draining = false;
    /// A program has delegated it, and has only this one connection for all of its requests.
    bool is_delegated = false;
    /// No server but that program gets its requests, so they need no forwarded fields.
    bool reaches_only_program = false;
    /// The program has closed its end, or has said that it will, or has been shown the client's end.
    bool program_takes_no_more = false;
    /// The program has closed its end in both directions.
    bool program_has_closed = false;
    /// The client has ended its direction, and each of its requests has begun.
    bool has_sent_all = false;

  private:
    struct Attachment {
        std::shared_ptr<void> code;
        std::shared_ptr<void> object;
        const std::type_info *type;
    };

    std::vector<Attachment> _attachments;
};

} // namespace weir::proxy
